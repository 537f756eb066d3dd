name: a subscription that falls behind degrades and never takes the node out
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 1s, do: subscription.rates, target: billing/invoices, produce: 200, consume: 100}
  - {at: 2s, until: 1m30s, expect: {components: {subscriptions/billing/invoices: UP}}}
  - {at: 2m, until: 30m, expect: {ready: true, live: true, components: {subscriptions/billing/invoices: {status: DEGRADED, reason: lagging, trend: falling_behind}}}}
---
name: a stuck partition shows, however small its lag
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 1s, do: subscription.rates, target: billing/invoices, partition: 0, produce: 50, consume: 50}
  - {at: 1s, do: subscription.rates, target: billing/invoices, partition: 1, produce: 1, consume: 0}
  - {at: 55s, expect: {components: {subscriptions/billing/invoices: UP}}}
  - {at: 1m25s, expect: {ready: true, components: {subscriptions/billing/invoices: {reason: stuck, stuckPartitions: [1]}}}}
---
name: a quiet subscription is idle, not stuck
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 2m, until: 2h, expect: {status: UP, components: {subscriptions/billing/invoices: {trend: idle}}}}
---
name: paused partitions, parked entries and failed reads degrade
node: {subscriptions: [billing/invoices]}
steps:
  - {at: 5s, do: subscription.pause, target: billing/invoices}
  - {at: 17s, expect: {components: {subscriptions/billing/invoices: {status: DEGRADED, reason: paused}}}}
  - {at: 25s, do: subscription.resume, target: billing/invoices}
  - {at: 45s, do: subscription.parked, target: billing/invoices, count: 1}
  - {at: 57s, expect: {components: {subscriptions/billing/invoices: {reason: parked, parked: 1}}}}
  - {at: 2m10s, expect: {components: {subscriptions/billing/invoices: UP}}}
  - {at: 2m15s, do: subscription.fail, target: billing/invoices}
  - {at: 2m27s, expect: {ready: true, components: {subscriptions/billing/invoices: {status: DEGRADED, reason: unknown}}}}
---
name: a bad message is found though its partition leaves and comes back every 45 s
node: {subscriptions: [views/balances]}
steps:
  - {at: 1s, do: subscription.rates, target: views/balances, produce: 1}
  - {at: 45s, do: subscription.revoke, target: views/balances}
  - {at: 45s, until: 89s, expect: {status: UP}}
  - {at: 90s, do: subscription.assign, target: views/balances}
  - {at: 100s, expect: {components: {subscriptions/views/balances: {reason: stuck, stuckPartitions: [0]}}}}
