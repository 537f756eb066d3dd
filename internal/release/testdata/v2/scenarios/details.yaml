name: a database that turned read-only is degraded, with its appends named
node: {stores: [events]}
steps:
  - {at: 1s, do: store.calls, target: events, operation: read, result: ok}
  - {at: 1500ms, do: store.calls, target: events, operation: append, result: fail}
  - {at: 4s, until: 5m, expect: {ready: true, components: {stores/events: {status: DEGRADED, failingOperations: [append]}}}}
---
name: a slow probe degrades and does not take the node out
options: {sampleInterval: 5s, storeDownAfter: 1m}
node: {stores: [events]}
steps:
  - {at: 1s, do: store.slow, target: events, latency: 30s}
  - {at: 1s, until: 5m, expect: {ready: true}}
  - {at: 15s, expect: {components: {stores/events: {status: DEGRADED, reason: slow_probe, failures: 0}}}}
---
name: with no grace the first failure takes a store down
options: {storeDownAfter: 0s}
node: {stores: [events]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 5s, do: store.call, target: events, operation: append, result: fail}
  - {at: 7s, expect: {ready: false, components: {stores: {status: DOWN, reason: lost_contact}}}}
---
name: a stopped group's grace starts over when it runs again
node: {leaseGroups: [{name: orders, partitions: 4}]}
steps:
  - {at: 5s, do: group.own, target: orders, partitions: [0, 3]}
  - {at: 50s, do: group.stop, target: orders}
  - {at: 55s, do: group.start, target: orders}
  - {at: 57s, until: 1m53s, expect: {components: {ownership/orders: {status: UP, owned: [0, 3], leaseStore: UP}}}}
  - {at: 1m57s, expect: {components: {ownership/orders: {reason: handover_overdue}}}}
---
name: a subscription that catches up says so, and recovers
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 0s, do: subscription.rates, target: billing/invoices, produce: 1000, consume: 500}
  - {at: 1m, do: subscription.rates, target: billing/invoices, consume: 100}
  - {at: 2m30s, expect: {components: {subscriptions/billing/invoices: {reason: lagging, trend: catching_up}}}}
  - {at: 8m, expect: {status: UP, components: {subscriptions/billing/invoices: {lag: 0, trend: idle}}}}
---
name: a paused partition is named, and so is a heap of parked entries
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 5s, do: subscription.pause, target: billing/invoices, partition: 1}
  - {at: 5s, do: subscription.parked, target: billing/invoices, count: 100}
  - {at: 7s, expect: {components: {subscriptions/billing: DEGRADED, subscriptions/billing/invoices: {paused: [{partition: 1}]}}}}
  - {at: 10s, do: subscription.resume, target: billing/invoices, partition: 1}
  - {at: 5m, expect: {components: {subscriptions/billing/invoices: {reason: parked, paused: []}}}}
---
name: an actor that keeps panicking is never given up, and never fatal
node: {actors: [{name: accounts, critical: true}]}
steps:
  - {at: 1s, do: actor.block, target: accounts}
  - {at: 2m, do: actor.panic, target: accounts}
  - {at: 2m, do: actor.panic, target: accounts}
  - {at: 2m2s, until: 10m, expect: {live: true, components: {actors/accounts: {count: 1, restarts: 2}}}}
