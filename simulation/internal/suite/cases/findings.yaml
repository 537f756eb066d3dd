name: an undeclared server that never answers is unclear, and then a trial
options: {trialAfter: 5m}
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: network}
  - {at: 70s, until: 5m5s, expect: {ready: true, components: {liveness: {reason: unclear}}}}
  - {at: 10m10s, expect: {components: {liveness: {stalls: [actor], trial: true}}}}
  - {at: 10m10s, do: actor.unblock, target: accounts}
  - {at: 10m12s, expect: {status: UP}}
---
name: with trials off it stays unclear
options: {noTrials: true, stallTimeout: 30s}
node: {leaseGroups: [orders]}
steps:
  - {at: 5s, do: reconcile.begin, target: orders, waits: disk}
  - {at: 20s, until: 10m, expect: {components: {liveness: {reason: unclear}}}}
---
name: one node of a fleet has its trial early
options: {trialAfter: 10m}
node: {id: node-4}
steps:
  - {at: 0s, do: drivers.wedge, waits: network}
  - {at: 14m, expect: {live: false}}
---
name: and another late
options: {trialAfter: 10m}
node: {id: node-9}
steps:
  - {at: 0s, do: drivers.wedge, waits: network}
  - {at: 0s, until: 16m, expect: {live: true}}
---
name: the time in which work was held does not count towards its trial
options: {trialAfter: 5m}
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 5s, do: actor.block, target: accounts, waits: call, store: events}
  - {at: 5s, until: 23m, expect: {live: true}}
  - {at: 20m, do: store.heal, target: events}
  - {at: 30m, expect: {live: false}}
---
name: a loop that redials with a back-off is unclear, though it is mostly asleep
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: redial, latency: 30s, every: 1s, upTo: 5m}
  - {at: 5s, until: 15m, expect: {live: true}}
---
name: it is still so after an outage has zeroed its clock
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: redial, latency: 70s, every: 10m}
  - {at: 5s, until: 10m, expect: {live: true}}
  - {at: 80s, do: store.fail, target: events}
  - {at: 110s, do: store.heal, target: events}
  - {at: 140s, do: store.fail, target: events}
  - {at: 170s, do: store.heal, target: events}
---
name: each way to wait inside the process is a stall, on time
node:
  leaseGroups: [orders]
  actors: [{name: accounts, critical: true}]
  supervisors: [{name: ingest, critical: true}]
steps:
  - {at: 5s, do: dispatcher.wedge, waits: spin}
  - {at: 5s, do: drivers.wedge, waits: connection}
  - {at: 5s, do: reconcile.begin, target: orders, waits: lock}
  - {at: 5s, do: actor.block, target: accounts, waits: channel}
  - {at: 5s, do: supervisor.run, target: ingest, result: hang, waits: lock}
  - {at: 5s, until: 3m4s, expect: {live: true}}
  - {at: 3m7s, expect: {components: {liveness: {stalls: [dispatcher, drivers, reconcile, actor, supervisor], trial: false}}}}
---
name: a deadlock is restarted on time, though an unrelated purge keeps failing
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 0s, do: store.calls, target: events, operation: append, result: ok}
  - {at: 0s, do: store.calls, target: events, operation: purge, result: fail, every: 20s}
  - {at: 5s, do: actor.block, target: accounts, waits: lock}
  - {at: 70s, until: 3m4s, expect: {components: {liveness: {reason: suspected}}}}
  - {at: 3m10s, expect: {components: {liveness: {stalls: [actor], trial: false}}}}
---
name: an actor that retries a refused write with a back-off is held
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: retry, store: events, every: 1s, upTo: 2m}
  - {at: 70s, until: 35m, expect: {components: {liveness: {reason: held, heldBy: [events]}}}}
---
name: its retries do not hold an actor of another kind
node: {stores: [events], actors: [{name: accounts, critical: true}, mailer]}
steps:
  - {at: 5s, do: actor.block, target: mailer, waits: retry, store: events}
  - {at: 5s, do: actor.block, target: accounts, waits: spin}
  - {at: 3m10s, expect: {stalls: [actor]}}
---
name: work whose own calls succeed moves
node: {stores: [events], leaseGroups: [orders]}
steps:
  - {at: 5s, do: reconcile.begin, target: orders, waits: retry, store: orders, outcome: ok, every: 20s}
  - {at: 5s, until: 1h, expect: {components: {liveness: UP}}}
---
name: work whose store returns only doubtful errors is unclear
node: {stores: [events], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: retry, store: events, outcome: doubtful}
  - {at: 70s, until: 15m, expect: {ready: true, components: {liveness: {reason: unclear}, stores/events: {reason: operation_errors}}}}
---
name: commands are unclear while their call does not return
node: {stores: [events]}
steps:
  - {at: 5s, do: commands.begin, waits: call, store: events}
  - {at: 70s, until: 15m, expect: {components: {liveness: {reason: unclear}}}}
---
name: a long poll, or a call from long before, does not excuse them
node: {stores: [{name: events, blocking: [poll]}]}
steps:
  - {at: 5s, do: store.call, target: events, operation: export, result: ok, latency: 1h}
  - {at: 2m, do: store.call, target: events, operation: poll, result: ok, latency: 1h}
  - {at: 2m, do: commands.begin}
  - {at: 5m5s, expect: {stalls: [kernel]}}
---
name: a store that confirms the wait holds the work, and one that waits for the node does not
node: {stores: [{name: events, explains: true}], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.explain, target: events, finding: outside}
  - {at: 5s, do: actor.block, target: accounts, waits: call, store: events}
  - {at: 70s, until: 35m, expect: {ready: true, components: {liveness: {reason: held}, stores/events: {reason: calls_waiting}}}}
  - {at: 35m, do: store.explain, target: events, finding: inside}
  - {at: 37m15s, expect: {components: {liveness: {stalls: [actor], trial: false}}}}
---
name: a call that began while the node was starting is the work's own
node: {state: STARTING, stores: [{name: events, explains: true}], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.explain, target: events, finding: outside}
  - {at: 5s, do: actor.block, target: accounts, waits: call, store: events}
  - {at: 2m, do: node.state, state: RUNNING}
  - {at: 3m5s, until: 5m, expect: {components: {liveness: {reason: held}}}}
---
name: what one store says of its calls is nothing to work that is in a call to another
node: {stores: [events, {name: outbox, explains: true}], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.explain, target: outbox, finding: inside}
  - {at: 5s, do: store.call, target: outbox, operation: scan, result: ok, latency: 1h}
  - {at: 5s, do: actor.block, target: accounts, waits: call, store: events}
  - {at: 5s, until: 10m, expect: {live: true}}
---
name: a store that the work is seen to call holds it, though it was not declared
node: {secondaryStores: [search], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.hang, target: search}
  - {at: 5s, do: actor.block, target: accounts, waits: call, store: search}
  - {at: 5s, until: 35m, expect: {live: true}}
  - {at: 35m, expect: {components: {liveness: {heldBy: [search]}}}}
---
name: an actor that may wait for the lock of another, which hangs on the network, is unclear
node: {actors: [{name: accounts, count: 2, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, index: 0, waits: network}
  - {at: 15s, do: actor.block, target: accounts, index: 1, waits: lock}
  - {at: 15s, until: 10m, expect: {live: true}}
  - {at: 10m, do: actor.unblock, target: accounts, index: 0}
  - {at: 13m5s, expect: {components: {liveness: {stalls: [actor], trial: false}}}}
---
name: commands are unclear while an actor of any kind hangs on the network
node: {actors: [mailer]}
steps:
  - {at: 5s, do: commands.begin}
  - {at: 5s, do: actor.block, target: mailer, waits: network}
  - {at: 70s, until: 15m, expect: {components: {liveness: {reason: unclear}}}}
---
name: work that comes back from the network and deadlocks is a stall after three checkpoints on the lock
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: network}
  - {at: 4m30s, do: actor.block, target: accounts, waits: lock}
  - {at: 4m30s, until: 7m, expect: {live: true}}
  - {at: 7m10s, expect: {components: {liveness: {stalls: [actor], trial: false}}}}
---
name: one look at a contended lock does not restart a job that is otherwise on the network
node: {jobs: [export]}
steps:
  - {at: 0s, do: job.begin, target: export, waits: network}
  - {at: 5s, until: 14m, expect: {live: true}}
  - {at: 4m50s, do: job.begin, target: export, waits: lock}
  - {at: 5m10s, do: job.begin, target: export, waits: network}
---
name: a stall is taken back when its work is seen on the network
options: {observeOnly: true}
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: channel}
  - {at: 3m10s, expect: {components: {liveness: {stalls: [actor]}}}}
  - {at: 4m, do: actor.block, target: accounts, waits: network}
  - {at: 4m35s, until: 14m, expect: {components: {liveness: {reason: unclear, stalls: []}}}}
---
name: a message that only sleeps may be backing off
options: {trialAfter: 5m}
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: actor.block, target: accounts, waits: sleep}
  - {at: 70s, until: 5m, expect: {components: {liveness: {reason: unclear}}}}
  - {at: 10m10s, expect: {components: {liveness: {stalls: [actor], trial: true}}}}
---
name: a job moves while it computes, wakes or makes calls, and is degraded only far past its period
node: {stores: [events], jobs: [{name: digest, every: 10m}, poll, export]}
steps:
  - {at: 0s, do: job.begin, target: digest, waits: spin}
  - {at: 0s, do: job.begin, target: poll, waits: redial, every: 20s}
  - {at: 0s, do: job.begin, target: export, waits: retry, store: events, outcome: ok}
  - {at: 1s, until: 29m, expect: {status: UP}}
  - {at: 31m, until: 2h, expect: {live: true, components: {liveness: UP, jobs/digest: {reason: run_overdue}, jobs/poll: UP, jobs/export: UP}}}
---
name: a waiter is behind a holder that came in the same film
node: {actors: [{name: accounts, count: 2, critical: true}]}
steps:
  # The dispatcher has the stacks watched without a break.
  - {at: 5s, do: dispatcher.wedge, waits: sleep}
  - {at: 50.2s, do: actor.block, target: accounts, index: 0, waits: disk}
  - {at: 50.2s, do: actor.block, target: accounts, index: 1, waits: lock}
  - {at: 51s, do: dispatcher.heal}
  - {at: 52s, until: 15m, expect: {live: true}}
---
name: an actor that has hung for most of the node's life still owes its replies
node: {actors: [mailer]}
steps:
  - {at: 5s, do: actor.block, target: mailer, waits: network}
  - {at: 30m, do: drivers.wedge, waits: reply}
  - {at: 30m, until: 44m, expect: {live: true}}
---
name: a pool that wedged while the runtime was closed has no new workers
node: {jobs: [{name: backup}]}
steps:
  - {at: 7.797s, do: job.begin, target: backup, waits: connection}
  - {at: 2m10s, do: health.close}
  - {at: 4m, do: job.end, target: backup}
  - {at: 5m, do: drivers.wedge, waits: lock}
  - {at: 6m, do: health.start}
  - {at: 9m5s, expect: {stalls: [drivers]}}
---
name: a stall that turns unclear when its trial is overdue goes on holding
options: {stallTimeout: 17s, trialAfter: 34s}
node: {secondaryStores: [{name: rates, dependency: true, noProbe: true}], listeners: [public]}
steps:
  - {at: 5s, do: drivers.wedge, waits: connection}
  - {at: 5s, do: listener.block, target: public, waits: channel}
  - {at: 30s, until: 2m, expect: {stalls: [drivers, listener]}}
  - {at: 1m30s, do: store.call, target: rates, operation: poll, result: ok, latency: 1m3s}
---
name: a call that has hung since the start explains a request that has never finished
options: {stallTimeout: 30s}
node: {stores: [outbox], routes: [api]}
steps:
  - {at: 0s, do: request.begin, target: api, route: read, waits: call, store: outbox}
  - {at: 0s, do: request.leave, target: api, route: read}
  - {at: 22s, do: request.begin, target: api, route: write, waits: channel}
  - {at: 22s, do: request.leave, target: api, route: write}
  - {at: 22s, until: 2m20s, expect: {live: true}}
