name: under observeOnly a stall is shown and restarts nothing, and a fatal error still counts
options: {observeOnly: true}
node: {stores: [events]}
steps:
  - {at: 0s, until: 10m, expect: {live: true}}
  - {at: 10s, do: dispatcher.wedge}
  - at: 3m15s
    until: 10m
    expect:
      ready: true
      status: DEGRADED
      stalls: [dispatcher]
      components: {liveness: {status: DEGRADED, reason: put_off, putOff: {by: observeOnly}}}
  - {at: 10m1s, do: fatal, expect: {ready: false, live: false}}
---
name: with unreadyWhenStuck a node whose restart is put off leaves the balancer until its work moves
options: {observeOnly: true, unreadyWhenStuck: true}
node: {stores: [events]}
steps:
  - {at: 10s, do: commands.begin}
  - {at: 11s, until: 3m9s, expect: {ready: true}}
  - {at: 3m15s, until: 6m, expect: {ready: false, live: true, components: {node: {status: DOWN, reason: stuck}}}}
  - {at: 6m1s, do: commands.finish}
  - {at: 6m3s, expect: {ready: true, status: UP}}
---
name: a maintenance takes the node out of the balancer, and ends by itself
node: {stores: [events]}
steps:
  - at: 1m
    do: maintenance.begin
    for: 5m
    unready: true
    until: 5m59s
    expect: {ready: false, live: true, components: {node: {status: DOWN, reason: maintenance}}}
  - {at: 2m, do: clock.step, by: 1h}
  - {at: 6m, expect: {ready: true, status: UP}}
---
name: a maintenance puts off the restart of a wedged runtime only for its time
node: {stores: [events]}
steps:
  - {at: 1s, do: maintenance.begin, for: 10m, noRestart: true, until: 10m, expect: {ready: true, live: true}}
  - {at: 10s, do: runtime.wedge}
  - {at: 10m2s, expect: {live: false}}
  - {at: 11m, do: maintenance.begin, for: 10m, noRestart: true, expect: {live: true}}
  - {at: 12m, do: maintenance.end, expect: {live: false}}
---
name: a longer stallTimeout reaches work that has already stopped, and a shorter one restarts nothing at once
node: {stores: [events]}
steps:
  - {at: 0s, do: commands.begin}
  - {at: 2m50s, do: options.set, options: {stallTimeout: 30m}, until: 25m, expect: {live: true}}
  - {at: 25m, do: options.set, options: {stallTimeout: 6s, sampleInterval: 1s}, until: 25m1s, expect: {live: true}}
  - {at: 25m3s, expect: {live: false, stalls: [kernel]}}
---
name: new thresholds make no stall of an outage
node: {stores: [events]}
steps:
  - {at: 0s, until: 8m, expect: {live: true}}
  - {at: 10s, do: store.fail, target: events}
  - {at: 11s, do: commands.begin}
  - {at: 5m, do: options.set, options: {stallTimeout: 3s}}
  - {at: 6m, do: options.set, options: {stallTimeout: 1h}}
  - {at: 7m, do: options.set, options: {stallTimeout: 30s}}
  - {at: 8m, expect: {components: {liveness: {reason: held}}}}
  - {at: 8m1s, do: store.heal, target: events}
  - {at: 8m45s, expect: {live: false}}
