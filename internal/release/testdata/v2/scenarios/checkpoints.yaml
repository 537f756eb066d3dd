name: an outage just before the last checkpoint holds the stall back
node: {stores: [events]}
steps:
  - {at: 10s, do: commands.begin}
  - {at: 10s, until: 20m, expect: {live: true}}
  - {at: 3m9s, do: store.hang, target: events}
  - {at: 20m, do: store.heal, target: events}
  - {at: 20m15s, expect: {live: false, stalls: [kernel]}}
---
name: a later outage does not undo a stall, and moving work does
node: {stores: [events]}
steps:
  - {at: 10s, do: commands.begin, count: 2}
  - {at: 3m15s, until: 10m, expect: {live: false}}
  - {at: 4m, do: store.fail, target: events}
  - {at: 10m, do: commands.finish}
  - {at: 10m2s, until: 20m, expect: {live: true}}
---
name: a store that the work does not wait on excuses nothing
node: {stores: [events], secondaryStores: [search], leaseGroups: [orders, billing]}
steps:
  - {at: 5s, do: store.hang, target: search}
  - {at: 5s, do: leases.hang, target: billing}
  - {at: 10s, do: reconcile.begin, target: orders}
  - {at: 10s, do: commands.begin}
  - {at: 3m15s, until: 10m, expect: {stalls: [reconcile], components: {liveness: {heldBy: [billing]}}}}
---
name: a refused write does not excuse a wedged pool
node: {stores: [events]}
steps:
  - {at: 10s, do: store.calls, target: events, operation: append, result: fail}
  - {at: 10s, do: drivers.wedge}
  - {at: 3m15s, expect: {live: false, stalls: [drivers]}}
---
name: calls that succeed do not stand in for a checkpoint's probe
node: {stores: [events]}
steps:
  - {at: 1s, do: store.calls, target: events, operation: read, result: ok}
  - {at: 10s, do: store.hang, target: events}
  - {at: 10s, do: drivers.wedge}
  - {at: 10s, until: 30m, expect: {live: true}}
---
name: probes that never return restart nothing, however long the outage
node: {stores: [events]}
steps:
  - {at: 10s, do: store.hang, target: events, leak: true}
  - {at: 10s, do: drivers.wedge}
  - {at: 10s, until: 24h, expect: {live: true}}
---
name: slow work that moves is no stall
options: {stallTimeout: 30s}
node: {leaseGroups: [orders], actors: [{name: accounts, critical: true}]}
steps:
  - {at: 1s, until: 1m20s, expect: {live: true}}
  - {at: 1s, do: commands.begin, count: 3}
  - {at: 1s, do: reconcile.begin, target: orders}
  - {at: 1s, do: actor.block, target: accounts}
  - {at: 29s, do: commands.finish}
  - {at: 29s, do: reconcile.end, target: orders}
  - {at: 29s, do: reconcile.begin, target: orders}
  - {at: 29s, do: actor.unblock, target: accounts}
  - {at: 29s, do: actor.block, target: accounts}
  - {at: 57s, do: commands.finish}
  - {at: 57s, do: reconcile.end, target: orders}
  - {at: 57s, do: actor.unblock, target: accounts}
---
name: one stuck context degrades while another keeps the node live
steps:
  - {at: 1s, do: commands.flow, context: orders}
  - {at: 10s, do: commands.begin, context: billing}
  - at: 1m13s
    until: 10m
    expect:
      live: true
      components:
        executor: {reason: context_stuck, stuckContext: billing, contexts: {billing: {commandsInFlight: 1}}}
