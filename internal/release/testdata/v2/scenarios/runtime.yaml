name: a closed runtime is not ready, still answers, and starts again
node: {stores: [events]}
steps:
  - {at: 5s, do: health.close}
  - {at: 6s, until: 1m, expect: {ready: false, live: true, components: {node: {status: DOWN, reason: not_watched}}}}
  - {at: 1m500ms, do: health.start}
  - {at: 1m3s, until: 2m, expect: {ready: true, status: UP}}
---
name: closing drops a probe in flight and records no failure
node: {stores: [events]}
steps:
  - {at: 1s, do: store.hang, target: events}
  - {at: 12s, do: health.close}
  - {at: 5m, do: store.heal, target: events}
  - {at: 5m, do: health.start}
  - {at: 5m2s, expect: {status: UP, components: {stores/events: {failures: 0}}}}
---
name: closing ends a stall and zeroes its clock
steps:
  - {at: 10s, do: commands.begin}
  - {at: 3m16s, expect: {live: false}}
  - {at: 4m, do: health.close}
  - {at: 4m1s, until: 7m58s, expect: {live: true}}
  - {at: 5m, do: health.start}
  - {at: 8m6s, expect: {live: false, stalls: [kernel]}}
---
name: a slow start is no stall, and the clock begins at RUNNING
node: {state: STARTING}
steps:
  - {at: 0s, do: dispatcher.wedge}
  - {at: 0s, until: 32m59s, expect: {live: true}}
  - {at: 30m, do: node.state, state: RUNNING}
  - {at: 33m5s, expect: {live: false, stalls: [dispatcher]}}
---
name: a fatal before the start is seen at once
node: {state: NEW}
steps:
  - {at: 0s, do: fatal, part: bootstrap, task: migrate}
  - {at: 0s, until: 10s, expect: {live: false, components: {liveness: {fatal: {part: bootstrap, task: migrate, partition: null}}}}}
---
name: a fatal outlives a panic in the runtime's own actors
steps:
  - {at: 5s, do: fatal, part: executor}
  - {at: 5s, until: 1m, expect: {live: false, ready: false, components: {liveness: {fatalErrors: 1, fatal: {part: executor}}}}}
  - {at: 10s, do: runtime.panic}
---
name: an outage and a stall keep their age through such a panic
node: {stores: [events], secondaryStores: [search]}
steps:
  - {at: 10s, do: store.calls, target: search, operation: index, result: fail}
  - {at: 10s, do: commands.begin}
  - {at: 20s, do: runtime.panic}
  - {at: 27s, expect: {components: {secondaryStores/search: DOWN}}}
  - {at: 2m, do: runtime.panic}
  - {at: 3m15s, expect: {live: false, stalls: [kernel]}}
---
name: a wedged runtime still shows a fatal and a drain at once
steps:
  - {at: 10s, do: runtime.wedge}
  - {at: 20s, do: node.state, state: STOPPING}
  - {at: 20s, expect: {ready: false, live: true}}
  - {at: 30s, do: fatal}
  - {at: 30s, expect: {live: false}}
---
name: a store that is removed no longer holds back readiness or a stall
node: {stores: [events, legacy]}
steps:
  - {at: 10s, do: store.hang, target: legacy}
  - {at: 10s, do: commands.begin}
  - {at: 1m, until: 10m, expect: {ready: false, live: true}}
  - {at: 10m, do: component.remove, target: stores/legacy}
  - {at: 10m2s, expect: {ready: true}}
  - {at: 12m16s, expect: {live: false, stalls: [kernel]}}
---
name: a store that is added while it is away has no grace
node: {stores: [events]}
steps:
  - {at: 5s, do: component.remove, target: stores/events}
  - {at: 6s, do: store.fail, target: events}
  - {at: 7s, expect: {status: UP}}
  - {at: 8s, do: component.add, target: stores/events}
  - {at: 9s, expect: {ready: false, components: {stores/events: {reason: never_connected}}}}
---
name: removing stuck work ends its stall
node: {leaseGroups: [orders], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 10s, do: reconcile.begin, target: orders}
  - {at: 10s, do: actor.block, target: accounts}
  - {at: 3m15s, expect: {stalls: [reconcile, actor]}}
  - {at: 4m, do: component.remove, target: ownership/orders}
  - {at: 4m, do: component.remove, target: actors/accounts}
  - {at: 4m2s, expect: {live: true}}
  - {at: 5m, do: component.add, target: ownership/orders}
  - {at: 5m, do: component.add, target: actors/accounts}
  - {at: 5m2s, until: 10m, expect: {status: UP}}
---
name: a component whose actor does not answer is shown as it last was
node: {topics: [payments]}
steps:
  - {at: 5s, do: runtime.wedge, target: topics/payments}
  - {at: 5s, expect: {ready: true, components: {topics/payments: {status: DEGRADED, reason: unresponsive}}}}
  - {at: 10s, do: runtime.heal, target: topics/payments, expect: {status: UP}}
