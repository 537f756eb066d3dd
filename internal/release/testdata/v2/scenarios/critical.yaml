name: a crash loop under a back-off restarts nothing, even with mail waiting
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.crash, target: accounts, backOff: 30s}
  - {at: 5s, do: actor.send, target: accounts}
  - {at: 40s, until: 35m, expect: {live: true, components: {actors/accounts: {reason: crash_loop}}}}
  - {at: 35m, do: actor.mend, target: accounts}
  - {at: 37m, expect: {status: UP}}
---
name: an actor that was given up is shown until it is back, or dismissed
node: {actors: [{name: accounts, count: 2, critical: true}]}
steps:
  - {at: 5s, do: actor.crash, target: accounts}
  - {at: 6s, until: 5m, expect: {live: true, components: {actors/accounts: {reason: crash_loop, count: 0}}}}
  - {at: 5m, do: actor.mend, target: accounts, index: 0}
  - {at: 5m1s, expect: {components: {actors/accounts: {reason: crash_loop, givenUp: host/accounts/1}}}}
  - {at: 6m, do: actor.dismiss, target: accounts, index: 1}
  - {at: 6m1s, expect: {status: UP}}
---
name: an actor whose supervisor takes long to restart it is unclear
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.panic, target: accounts, backOff: 10m}
  - {at: 5s, do: actor.send, target: accounts}
  - {at: 70s, until: 10m, expect: {components: {liveness: {reason: unclear}}}}
  - {at: 10m10s, expect: {status: UP}}
---
name: a mailbox that replaces the watch is shown
node: {actors: [accounts]}
steps:
  - {at: 5s, do: actor.miswire, target: accounts, expect: {components: {actors/accounts: {status: DEGRADED, reason: unwatched}}}}
---
name: the one of four tasks that hangs is overdue, by name
node: {supervisors: [ingest]}
steps:
  - {at: 0s, do: supervisor.run, target: ingest, result: hang, reports: 10s}
  - {at: 0s, do: task.begin, target: ingest, task: a, reports: 10s}
  - {at: 0s, do: task.begin, target: ingest, task: b, reports: 10s}
  - {at: 0s, do: task.begin, target: ingest, task: c, reports: 10s}
  - {at: 0s, do: task.begin, target: ingest, task: d, reports: 10s}
  - {at: 65s, do: task.hang, target: ingest, task: c}
  - {at: 65s, until: 3m59s, expect: {status: UP}}
  - {at: 4m, until: 10m, expect: {live: true, components: {supervisors/ingest: {reason: task_overdue, overdueTasks: c}}}}
  - {at: 10m, do: task.end, target: ingest, task: c, result: cancelled, expect: {status: UP}}
---
name: a named task does not vouch for a loop that has died
node: {supervisors: [ingest]}
steps:
  - {at: 0s, do: supervisor.run, target: ingest, result: ok}
  - {at: 0s, do: task.begin, target: ingest, task: a, reports: 10s}
  - {at: 3m, expect: {components: {supervisors/ingest: {reason: run_overdue}}}}
---
name: a critical supervisor's task is judged by where it waits
node: {supervisors: [{name: ingest, critical: true}]}
steps:
  - {at: 0s, do: supervisor.run, target: ingest, result: hang, reports: 10s}
  - {at: 0s, do: task.begin, target: ingest, task: a}
  - {at: 0s, do: task.hang, target: ingest, task: a, waits: network}
  - {at: 0s, until: 10m, expect: {live: true}}
  - {at: 10m, do: task.hang, target: ingest, task: a, waits: lock}
  - {at: 11m5s, expect: {stalls: [supervisor]}}
---
name: a critical context is not hidden by another that flows
node: {contexts: [{name: orders, critical: true}, reports]}
steps:
  - {at: 0s, do: commands.flow}
  - {at: 5s, do: commands.begin, context: reports}
  - {at: 5s, until: 8m, expect: {live: true}}
  - {at: 5m, do: commands.begin, context: orders}
  - {at: 8m2s, expect: {stalls: [kernel]}}
---
name: a critical condition that stays DOWN is a stall, unless its store is away
node: {stores: [events], conditions: [{name: member, critical: true, checked: true}]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 5s, do: condition.fail, target: member}
  - {at: 10s, until: 11m, expect: {live: true, components: {conditions/member: {reason: check_failed}}}}
  - {at: 10m, do: store.heal, target: events}
  - {at: 12m15s, expect: {stalls: [condition]}}
---
name: an export has a stall timeout of its own
node: {contexts: [{name: export, options: {stallTimeout: 20m}}]}
steps:
  - {at: 5s, do: commands.begin, context: export}
  - {at: 5s, until: 20m5s, expect: {live: true}}
  - {at: 20m7s, expect: {stalls: [kernel]}}
---
name: work that reports its progress is not stuck
node: {leaseGroups: [orders], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: commands.begin, reports: 30s}
  - {at: 5s, do: reconcile.begin, target: orders, waits: spin, reports: 30s}
  - {at: 5s, do: actor.block, target: accounts, waits: spin, reports: 30s}
  - {at: 5s, until: 10m, expect: {status: UP}}
---
name: work that waits on no store is not held by an outage
node: {stores: [events], actors: [{name: accounts, critical: true, waitsOn: []}], contexts: [{name: default, waitsOn: [events]}]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 5s, do: commands.begin}
  - {at: 5s, do: actor.block, target: accounts}
  - {at: 3m7s, until: 6m, expect: {stalls: [actor]}}
