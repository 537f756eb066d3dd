name: failed runs must span unhealthyFor before they trip
options: {unhealthyFor: 30s}
node: {supervisors: [ingest]}
steps:
  - {at: 1s, do: supervisor.run, target: ingest, result: ok}
  - {at: 5s, do: supervisor.run, target: ingest, result: error, phase: discover, times: 10}
  - {at: 7s, until: 34s, expect: {components: {supervisors/ingest: {status: DEGRADED, reason: retrying}}}}
  - {at: 35s, do: supervisor.run, target: ingest, result: error}
  - {at: 37s, expect: {components: {supervisors/ingest: {state: UNHEALTHY, reason: runs_failing, failedRuns: 11}}}}
---
name: a run that hung ends clean, and counts towards recovery
node: {supervisors: [ingest]}
steps:
  - {at: 1s, do: supervisor.run, target: ingest, result: streamError, phase: discover, times: 3}
  - {at: 3s, expect: {components: {supervisors/ingest: {state: LOST_CONTACT_WITH_STREAM, everConnected: true}}}}
  - {at: 4s, do: supervisor.run, target: ingest, result: hang}
  - {at: 6s, do: supervisor.run, target: ingest, result: ok}
  - {at: 8s, expect: {components: {supervisors/ingest: {status: DOWN, recovery: 2 of 3}}}}
---
name: a suspended supervisor counts nothing and is never overdue, and a stopped one stays stopped
node: {supervisors: [ingest]}
steps:
  - {at: 1s, do: supervisor.suspend, target: ingest}
  - {at: 2s, do: supervisor.run, target: ingest, result: operatorError}
  - {at: 2s, do: supervisor.task, target: ingest, result: failed, times: 5}
  - {at: 3s, until: 10m, expect: {components: {supervisors/ingest: {status: UP, state: SUSPENDED, errors: 0}}}}
  - {at: 10m, do: supervisor.stop, target: ingest}
  - {at: 11m, do: supervisor.resume, target: ingest}
  - {at: 11m2s, until: 20m, expect: {components: {supervisors/ingest: {status: UP, state: SHUTTING_DOWN}}}}
---
name: a required supervisor waits on standby, and holds traffic back once the node is active
node: {standby: true, supervisors: [{name: ingest, required: true}]}
steps:
  - {at: 2s, until: 10m, expect: {ready: true, status: UP}}
  - {at: 10m, do: node.activate}
  - {at: 10m2s, until: 12m58s, expect: {ready: false, components: {supervisors/ingest: {reason: never_ran}}}}
  - {at: 13m3s, expect: {live: true, components: {supervisors/ingest: {reason: run_overdue}}}}
