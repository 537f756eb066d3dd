name: a store whose calls fail while its probe passes is back less and less often
node: {stores: [events]}
steps:
  - {at: 1s, do: store.calls, target: events, operation: append, result: fail, whileReady: true}
  - {at: 31s, expect: {ready: true}}
  - {at: 61s, expect: {ready: true}}
  - {at: 80s, until: 105s, expect: {ready: false}}
  - {at: 130s, until: 210s, expect: {ready: false}}
  - {at: 240s, until: 500s, expect: {ready: false, live: true}}
  - {at: 10m, do: store.calls, target: events, operation: append, result: ok, whileReady: true}
  - {at: 15m, until: 21m, expect: {ready: true}}
  - {at: 21m, do: store.calls, target: events, operation: append, result: fail, whileReady: true}
  - {at: 21m20s, expect: {ready: false}}
  - {at: 21m31s, expect: {ready: true}}
---
name: callers that give up after more than a second have failed, unless the call is meant to block
node: {stores: [slow, quick, {name: feed, blocking: [read]}]}
steps:
  - {at: 1s, do: store.calls, target: slow, operation: read, result: cancelled, latency: 2s}
  - {at: 1s, do: store.calls, target: quick, operation: read, result: cancelled, latency: 900ms}
  - {at: 1s, do: store.calls, target: feed, operation: read, result: timeout, latency: 30s}
  - {at: 20s, until: 2m, expect: {components: {stores/slow: DOWN, stores/quick: UP, stores/feed: UP}}}
---
name: a required operation that is refused takes the store down while reads work
node: {stores: [{name: events, required: [append]}, snapshots]}
steps:
  - {at: 1s, do: store.calls, target: events, operation: read, result: ok}
  - {at: 1s, do: store.calls, target: events, operation: append, result: fail}
  - {at: 1s, do: store.calls, target: snapshots, operation: read, result: ok}
  - {at: 1s, do: store.calls, target: snapshots, operation: append, result: fail}
  - {at: 17s, until: 10m, expect: {live: true, components: {stores/events: {status: DOWN, reason: operation_failing}, stores/snapshots: DEGRADED}}}
  - {at: 10m, do: store.calls, target: events, operation: append, result: ok}
  - {at: 10m1s, expect: {ready: true}}
---
name: an error that needs a restart fails liveness once it has lasted, until the next success
node: {stores: [events]}
steps:
  - {at: 5s, do: store.call, target: events, operation: append, result: needsRestart}
  - {at: 5s, until: 19s, expect: {live: true}}
  - {at: 20s, until: 1m, expect: {stalls: [restart]}}
  - {at: 1m, do: store.call, target: events, operation: append, result: ok}
  - {at: 1m1s, expect: {live: true}}
