name: a route that is deadlocked stalls on time, while the others work
node: {stores: [orders], routes: [api]}
steps:
  - {at: 0s, do: route.requests, target: api, route: GET /cart, result: ok}
  - {at: 10s, do: request.begin, target: api, route: "POST /orders/{id}", waits: lock}
  - {at: 10s, until: 189s, expect: {live: true}}
  - {at: 75s, expect: {components: {routes/api: {status: DEGRADED, reason: stuck}}}}
  - at: 195s
    expect:
      ready: true
      stalls: [route]
      components: {routes/api: {routes: {"POST /orders/{id}": {status: DOWN}, GET /cart: {status: UP}}}}
  - {at: 200s, do: request.end, target: api, route: "POST /orders/{id}"}
  - {at: 202s, expect: {status: UP}}
---
name: a request is long on purpose until its caller leaves, and a stream even then
node: {routes: [api]}
steps:
  - {at: 0s, do: request.begin, target: api, route: /poll, waits: channel}
  - {at: 0s, do: request.begin, target: api, route: /events, waits: channel}
  - {at: 1s, do: request.stream, target: api, route: /events}
  - {at: 2s, do: request.leave, target: api, route: /events}
  - {at: 2s, until: 20m, expect: {status: UP}}
  - {at: 20m, do: request.leave, target: api, route: /poll}
  - {at: 20m, until: 22m59s, expect: {live: true}}
  - {at: 23m5s, expect: {stalls: [route]}}
---
name: a lock is held while the store is away, and then stalls
node: {stores: [orders], routes: [api]}
steps:
  - {at: 5s, do: store.fail, target: orders}
  - {at: 10s, do: request.begin, target: api, route: /orders, waits: lock}
  - {at: 80s, until: 20m, expect: {live: true, components: {liveness: {reason: held}}}}
  - {at: 20m, do: store.heal, target: orders}
  - {at: 23m, expect: {stalls: [route]}}
---
name: a lock may be held by an earlier request in a call to a dependency
node: {secondaryStores: [{name: payments, dependency: true, noProbe: true}], routes: [api]}
steps:
  - {at: 5s, do: request.begin, target: api, route: /refresh, waits: call, store: payments}
  - {at: 10s, do: request.begin, target: api, route: /read, waits: lock}
  - {at: 75s, until: 14m, expect: {live: true, components: {liveness: {reason: unclear}, secondaryStores/payments: {reason: calls_waiting}}}}
---
name: neither a later call nor another route's slow client puts a deadlock off
node: {secondaryStores: [{name: payments, dependency: true, noProbe: true}], routes: [api]}
steps:
  - {at: 5s, do: request.begin, target: api, route: /upload, waits: network}
  - {at: 10s, do: request.begin, target: api, route: /read, waits: lock}
  - {at: 50s, do: request.begin, target: api, route: /refresh, waits: call, store: payments}
  - {at: 195s, expect: {stalls: [route]}}
---
name: a queue on a lock moves when an earlier request gets through, and not when a later one does
node: {routes: [api]}
steps:
  - {at: 0s, do: request.begin, target: api, route: /earlier, waits: lock}
  - {at: 10s, do: request.begin, target: api, route: /stuck, waits: lock}
  - {at: 2m, do: request.end, target: api, route: /earlier}
  - {at: 2m, do: request.begin, target: api, route: /later, waits: lock}
  - {at: 2m, until: 299s, expect: {live: true}}
  - {at: 4m, do: request.end, target: api, route: /later}
  - {at: 305s, expect: {stalls: [route]}}
---
name: a route that mostly fails is degraded, and unready only if it is required
node: {routes: [api, {name: admin, required: true}]}
steps:
  - {at: 0s, do: route.requests, target: api, route: /cart, result: ok, every: 100ms}
  - {at: 0s, do: route.requests, target: api, route: /orders, result: fail}
  - {at: 5s, until: 5m, expect: {ready: true, live: true, components: {routes/api: {reason: mostly_failing, routes: {/orders: {failureShare: 1}}}}}}
  - {at: 5m, do: route.requests, target: api, route: /orders, result: ok}
  - {at: 5m35s, expect: {status: UP}}
  - {at: 6m, do: route.requests, target: admin, route: /users, result: fail}
  - {at: 6m5s, expect: {ready: false, live: true}}
---
name: a job that is deadlocked stalls, and one that sleeps is only unclear
node: {jobs: [billing, export, {name: sweep, notCritical: true}]}
steps:
  - {at: 0s, do: job.begin, target: export, waits: sleep}
  - {at: 0s, do: job.begin, target: sweep, waits: lock}
  - {at: 65s, until: 12m59s, expect: {live: true, components: {jobs/sweep: {reason: stuck}}}}
  - {at: 5m, expect: {components: {liveness: {reason: unclear}}}}
  - {at: 10m, do: job.begin, target: billing, waits: lock}
  - {at: 13m5s, expect: {stalls: [job], components: {jobs/billing: DOWN}}}
---
name: a job is judged by its progress, its latest run and its period
node: {jobs: [{name: billing, every: 10m}]}
steps:
  - {at: 0s, do: job.begin, target: billing, waits: channel, reports: 30s}
  - {at: 1s, until: 20m, expect: {status: UP}}
  - {at: 20m1s, do: job.end, target: billing, result: fail, expect: {components: {jobs/billing: {reason: job_failed, failed: 1}}}}
  - {at: 21m, do: job.end, target: billing, result: cancelled, expect: {components: {jobs/billing: {reason: job_failed, failed: 1}}}}
  - {at: 30m, do: job.end, target: billing}
  - {at: 30m, until: 44m59s, expect: {status: UP}}
  - {at: 45m1s, expect: {ready: true, live: true, components: {jobs/billing: {reason: run_overdue}}}}
---
name: a dependency with no probe holds the job that retries it, and its failures lapse
node: {secondaryStores: [{name: payments, dependency: true, noProbe: true}], jobs: [billing]}
steps:
  - {at: 1s, expect: {status: UP}}
  - {at: 5s, do: job.begin, target: billing, waits: retry, store: payments, every: 10s}
  - {at: 3m, until: 40m, expect: {ready: true, live: true, components: {liveness: {reason: held}, secondaryStores/payments: DOWN}}}
  - {at: 40m1s, do: job.end, target: billing}
  - {at: 41m2s, expect: {status: UP}}
---
name: an accept loop that is stuck or has ended stalls, and an idle one does not
node: {listeners: [api]}
steps:
  - {at: 1s, until: 10m, expect: {status: UP}}
  - {at: 10m, do: listener.block, target: api, waits: channel}
  - {at: 10m, until: 12m59s, expect: {live: true}}
  - {at: 13m5s, expect: {stalls: [listener]}}
  - {at: 14m, do: listener.unblock, target: api}
  - {at: 14m2s, expect: {status: UP}}
  - {at: 15m, do: listener.close, target: api}
  - {at: 15m2s, expect: {live: true, components: {listeners/api: {reason: not_accepting, closed: true}}}}
  - {at: 18m5s, expect: {stalls: [listener]}}
---
name: commands that mostly fail degrade the executor
steps:
  - {at: 1s, do: commands.begin, count: 5}
  - {at: 2s, do: commands.finish, count: 2}
  - {at: 3s, do: commands.finish, count: 3, result: fail}
  - {at: 5s, expect: {ready: true, components: {executor: {reason: mostly_failing}}}}
  - {at: 65s, expect: {status: UP}}
