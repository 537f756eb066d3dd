name: an embedded store that deadlocks is restarted on time, though its probe fails
node: {stores: [engine], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 5s, do: store.hang, target: engine, waits: lock}
  - {at: 5s, do: actor.block, target: accounts, waits: lock}
  - {at: 5s, until: 3m9s, expect: {live: true}}
  - {at: 3m15s, expect: {ready: false, components: {liveness: {stalls: [store], trial: false}}}}
  - {at: 4m, do: store.heal, target: engine}
  - {at: 4m, do: actor.unblock, target: accounts}
  - {at: 4m3s, expect: {live: true, ready: true}}
---
name: a probe that ignores its context on the network restarts nothing
options: {stallTimeout: 1m, trialAfter: 2m}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.hang, target: events, waits: network}
  - {at: 5s, until: 7m, expect: {components: {liveness: {status: UP}}}}
---
name: a probe that ignores its context on a channel restarts nothing
options: {trialAfter: 5m}
node: {stores: [engine]}
steps:
  - {at: 5s, do: store.hang, target: engine, waits: channel}
  - {at: 5s, until: 12m, expect: {components: {liveness: {status: UP}}}}
---
name: calls that time out in the host's own pool are given a trial, though an unready node gets none
options: {trialAfter: 5m}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.calls, target: events, operation: append, result: timeout, latency: 2s, waits: channel, whileReady: true}
  - {at: 5s, until: 5m, expect: {live: true}}
  - {at: 10m30s, expect: {components: {liveness: {stalls: [store], trial: true}}}}
---
name: calls that time out on the network restart nothing
options: {stallTimeout: 1m, trialAfter: 2m}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.calls, target: events, operation: append, result: timeout, latency: 2s, waits: network}
  - {at: 5s, until: 7m, expect: {components: {liveness: {status: UP}}}}
---
name: calls that time out on a channel restart nothing while the probe fails
options: {stallTimeout: 1m, trialAfter: 2m}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 5s, do: store.calls, target: events, operation: append, result: timeout, latency: 2s, waits: channel}
  - {at: 5s, until: 7m, expect: {components: {liveness: {status: UP}}}}
---
name: a burst of timeouts on a node that then falls quiet restarts nothing
options: {stallTimeout: 1m, trialAfter: 2m}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.calls, target: events, operation: append, result: timeout, latency: 2s, waits: channel}
  - {at: 40s, do: store.calls, target: events, operation: append, result: none}
  - {at: 40s, until: 7m, expect: {live: true}}
---
name: a dead connection is given a trial if a probe passes
options: {stallTimeout: 1m, trialAfter: 2m}
node: {secondaryStores: [{name: payments, dependency: true}]}
steps:
  - {at: 5s, do: store.calls, target: payments, operation: charge, result: deadConnection}
  - {at: 5s, until: 2m, expect: {live: true}}
  - {at: 4m30s, expect: {components: {liveness: {stalls: [store], trial: true}}}}
---
name: a critical condition is a stall while the calls of its dependency fail, unless the probe fails too
node:
  secondaryStores: [{name: broker, dependency: true}]
  conditions: [{name: connection, critical: true, waitsOn: [broker]}]
steps:
  - {at: 5s, do: store.fail, target: broker}
  - {at: 5s, do: store.calls, target: broker, operation: publish, result: fail}
  - {at: 5s, do: condition.set, target: connection, status: DOWN}
  - {at: 5s, until: 11m, expect: {live: true}}
  - {at: 10m, do: store.heal, target: broker}
  - {at: 12m15s, expect: {components: {liveness: {stalls: [condition], trial: false}}}}
---
name: a deadlocked store that comes free ends its stall, although older probes have leaked
options: {stallTimeout: 30s, storeDownAfter: 0s, trialAfter: 45s}
node: {stores: [snapshots]}
steps:
  - {at: 10s, do: store.hang, target: snapshots, leak: true}
  - {at: 2m20s, do: store.heal, target: snapshots}
  - {at: 2m26s, do: store.hang, target: snapshots, waits: lock}
  - {at: 3m25s, do: store.heal, target: snapshots}
  - {at: 3m27s, until: 10m, expect: {live: true, ready: true}}
---
name: a store that deadlocks just after an outage is not restarted early
options: {sampleInterval: 2m, stallTimeout: 1m}
node: {stores: [events]}
steps:
  - {at: 0s, do: store.hang, target: events}
  - {at: 1m30s, do: store.heal, target: events}
  - {at: 1m59s, do: store.hang, target: events, waits: lock}
  - {at: 1m59s, until: 2m59s, expect: {live: true}}
  - {at: 3m20s, expect: {stalls: [store]}}
