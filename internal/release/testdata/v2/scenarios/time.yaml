name: a probe that a pause cut off is not held against its store
options: {storeDownAfter: 5s, sampleInterval: 2s}
node: {stores: [events]}
steps:
  - {at: 1s, do: store.slow, target: events, latency: 1900ms}
  - {at: 1s, until: 12m, expect: {ready: true, components: {stores/events: {failures: 0}}}}
  - {at: 10500ms, do: process.pause, for: 5m}
  - {at: 5m21500ms, do: process.pause, for: 5m}
---
name: a call that fails as a pause ends is not recorded, and a later one is
node: {stores: [events]}
steps:
  - {at: 10s, do: process.pause, for: 1m}
  - {at: 1m10s, do: store.call, target: events, operation: append, result: fail}
  - {at: 1m11s, do: store.call, target: events, operation: append, result: fail}
  - {at: 1m11s, until: 1m20s, expect: {status: UP}}
  - {at: 1m20s, do: store.call, target: events, operation: append, result: fail}
  - {at: 1m22s, expect: {components: {stores/events: {status: DEGRADED, failures: 1}}}}
---
name: an outage that began in a pause is found after it
node: {stores: [events]}
steps:
  - {at: 10s, do: process.pause, for: 1h}
  - {at: 30m, do: store.fail, target: events}
  - {at: 1h10s, until: 1h24s, expect: {ready: true}}
  - {at: 1h40s, expect: {ready: false, live: true}}
---
name: a pause postpones a real stall and does not forgive it
steps:
  - {at: 10s, do: commands.begin}
  - {at: 10s, until: 1h3m6s, expect: {live: true}}
  - {at: 2m, do: process.pause, for: 1h}
  - {at: 1h3m16s, expect: {live: false, stalls: [kernel]}}
---
name: a pause uses up no grace
node: {topics: [payments], leaseGroups: [orders]}
steps:
  - {at: 10s, do: topic.state, target: payments, state: REBALANCING}
  - {at: 10s, do: group.own, target: orders, partitions: []}
  - {at: 10s, until: 11m6s, expect: {ready: true}}
  - {at: 20s, do: process.pause, for: 10m}
  - {at: 11m13s, expect: {components: {topics/payments: DOWN, ownership/orders: {reason: owns_none}}}}
---
name: a wall clock that goes back hides no stall and no outage
node: {secondaryStores: [search]}
steps:
  - {at: 10s, do: dispatcher.wedge}
  - {at: 10s, do: store.fail, target: search}
  - {at: 21s, do: clock.step, by: -8760h}
  - {at: 40s, expect: {components: {secondaryStores/search: DOWN}}}
  - {at: 3m16s, expect: {live: false, stalls: [dispatcher]}}
---
name: the shortest stall timeout keeps its bounds
options: {stallTimeout: 100ms}
node: {stores: [events]}
steps:
  - {at: 1s, do: drivers.wedge}
  - {at: 1s, until: 1090ms, expect: {live: true}}
  - {at: 1150ms, expect: {live: false, stalls: [drivers]}}
