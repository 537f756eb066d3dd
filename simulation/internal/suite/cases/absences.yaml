name: a loop that ends stalls, unless it runs again in time
node: {loops: [deliveries]}
steps:
  - {at: 1s, until: 10m, expect: {status: UP}}
  - {at: 10m1s, do: loop.end, target: deliveries, result: fail, expect: {ready: true, components: {loops/deliveries: {status: DEGRADED, reason: loop_ended}}}}
  - {at: 12m, do: loop.run, target: deliveries}
  - {at: 12m2s, until: 19m, expect: {status: UP}}
  - {at: 20m, do: loop.end, target: deliveries}
  - {at: 20m, until: 22m59s, expect: {live: true}}
  - {at: 23m5s, expect: {stalls: [loop], components: {loops/deliveries: DOWN}}}
---
name: a loop that ends in a drain is no trouble
node: {loops: [deliveries]}
steps:
  - {at: 1m, do: loop.end, target: deliveries, result: fail}
  - {at: 61s, do: node.state, state: STOPPING}
  - {at: 63s, until: 1h, expect: {live: true, components: {loops/deliveries: UP}}}
---
name: a loop that ends while the node starts stalls once the node runs
node: {state: STARTING, loops: [deliveries]}
steps:
  - {at: 1m, do: loop.end, target: deliveries}
  - {at: 10m, do: node.state, state: RUNNING}
  - {at: 10m, until: 12m59s, expect: {live: true}}
  - {at: 13m5s, expect: {stalls: [loop]}}
---
name: a loop that has ended is held while any store is away
node: {secondaryStores: [broker], loops: [deliveries]}
steps:
  - {at: 1m, do: store.fail, target: broker}
  - {at: 1m, do: loop.end, target: deliveries, result: fail}
  - {at: 3m, until: 2h, expect: {live: true, components: {liveness: {reason: held}}}}
  - {at: 2h1s, do: store.heal, target: broker}
  - {at: 2h3m, expect: {stalls: [loop]}}
---
name: a loop that names its stores is held by no other
node: {secondaryStores: [broker, search], loops: [{name: deliveries, waitsOn: [broker]}]}
steps:
  - {at: 1m, do: store.fail, target: search}
  - {at: 1m, do: loop.end, target: deliveries}
  - {at: 4m5s, expect: {stalls: [loop]}}
---
name: a job that has run before and is no longer started gets a trial
node: {jobs: [{name: billing, every: 10m}]}
steps:
  - {at: 1m, do: job.end, target: billing}
  - {at: 16m1s, until: 30m59s, expect: {live: true, components: {jobs/billing: {status: DEGRADED, reason: run_overdue}}}}
  - {at: 46m5s, expect: {stalls: [schedule], components: {liveness: {trial: true}, jobs/billing: {status: DOWN, reason: run_overdue}}}}
  - {at: 47m, do: job.end, target: billing}
  - {at: 47m2s, expect: {status: UP}}
---
name: an overdue job gets no trial if it has never run, or is not critical
node: {jobs: [{name: billing, every: 10m}, {name: sweep, every: 10m, notCritical: true}]}
steps:
  - {at: 1m, do: job.end, target: sweep}
  - {at: 17m, until: 3h, expect: {live: true, components: {liveness: UP, jobs/billing: {reason: run_overdue}, jobs/sweep: {reason: run_overdue}}}}
---
name: a job gets no trial on standby
node: {standby: true, jobs: [{name: billing, every: 10m}]}
steps:
  - {at: 1m, do: job.end, target: billing}
  - {at: 2m, until: 3h, expect: {live: true, components: {liveness: UP}}}
---
name: a scheduler has a whole period after an outage that may have cost it a run
node: {secondaryStores: [redis], jobs: [{name: billing, every: 2h}]}
steps:
  - {at: 0s, do: job.end, target: billing}
  - {at: 1h59m, do: store.fail, target: redis}
  - {at: 2h1m, do: store.heal, target: redis}
  - {at: 2h1m, until: 5h15m, expect: {live: true}}
  - {at: 5h32m, expect: {stalls: [schedule]}}
---
name: an overdue job gets no trial while a store refuses calls
node: {secondaryStores: [redis], jobs: [{name: billing, every: 10m}]}
steps:
  - {at: 0s, do: job.end, target: billing}
  - {at: 20m, do: store.calls, target: redis, operation: poll, result: fail, every: 30s}
  - {at: 20m, until: 3h, expect: {live: true}}
---
name: a stuck partition of a critical subscription gets a trial
node: {subscriptions: [billing/invoices], critical: [subscriptions/billing/invoices]}
steps:
  - {at: 1s, do: subscription.rates, target: billing/invoices, partition: 0, produce: 50, consume: 50}
  - {at: 1s, do: subscription.rates, target: billing/invoices, partition: 1, produce: 1, consume: 0}
  - {at: 2m, until: 16m, expect: {live: true, components: {subscriptions/billing/invoices: {status: DEGRADED, reason: stuck}}}}
  - {at: 32m, expect: {ready: true, stalls: [subscription], components: {liveness: {trial: true}, subscriptions/billing/invoices: DOWN}}}
  - {at: 33m, do: subscription.rates, target: billing/invoices, partition: 1, produce: 1, consume: 100}
  - {at: 34m, expect: {status: UP}}
---
name: a critical subscription gets no trial for lag, a pause, a broker that is away or a store that is away
node: {secondaryStores: [views], subscriptions: [billing/invoices], critical: [subscriptions/billing/invoices]}
steps:
  - {at: 0s, until: 4h, expect: {live: true}}
  - {at: 1s, do: subscription.rates, target: billing/invoices, partition: 1, produce: 100, consume: 1}
  - {at: 1h, do: subscription.rates, target: billing/invoices, partition: 1, produce: 1, consume: 0}
  - {at: 1h, do: subscription.pause, target: billing/invoices, partition: 1}
  - {at: 2h, do: subscription.resume, target: billing/invoices, partition: 1}
  - {at: 2h5m, do: subscription.fail, target: billing/invoices}
  - {at: 3h, do: subscription.heal, target: billing/invoices}
  - {at: 3h5m, do: store.fail, target: views}
---
name: a goroutine on a mutex degrades the process, and fails no probe
node: {process: true}
steps:
  - {at: 10m, do: goroutine.block}
  - {at: 10m, until: 12m59s, expect: {status: UP}}
  - {at: 14m5s, until: 2h, expect: {ready: true, live: true, components: {liveness: UP, process: {status: DEGRADED, reason: stuck}}}}
  - {at: 2h1s, do: goroutine.unblock}
  - {at: 2h35s, expect: {status: UP}}
---
name: a goroutine on a mutex stalls a critical process, once the stores answer
node: {stores: [events], process: true, critical: [process]}
steps:
  - {at: 10m, do: goroutine.block}
  - {at: 10m, until: 12m59s, expect: {live: true}}
  - {at: 14m5s, expect: {stalls: [mutex], components: {process: DOWN}}}
  - {at: 15m, do: goroutine.unblock}
  - {at: 16m, expect: {status: UP}}
  - {at: 20m, do: store.fail, target: events}
  - {at: 20m, do: goroutine.block}
  - {at: 23m, until: 2h, expect: {live: true, components: {liveness: {reason: held}}}}
---
name: a goroutine on a mutex is found again after the runtime was closed
node: {process: true, critical: [process]}
steps:
  - {at: 10s, do: goroutine.block}
  - {at: 7m, do: health.close}
  - {at: 7m5s, do: health.start}
  - {at: 7m5s, until: 10m4s, expect: {live: true}}
  - {at: 11m10s, expect: {stalls: [mutex]}}
