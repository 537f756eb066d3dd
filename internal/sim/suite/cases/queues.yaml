name: a pool that wedges twice, with a free moment between, is not overloaded
steps:
  - {at: 1s, until: 100s, expect: {components: {liveness: UP}}}
  - {at: 1.5s, do: drivers.wedge}
  - {at: 50.5s, do: drivers.heal}
  - {at: 51.5s, do: drivers.wedge}
---
name: nor is a dispatcher whose tick was noticed late, after a pause
steps:
  - {at: 1s, until: 110s, expect: {components: {liveness: UP}}}
  - {at: 1.5s, do: dispatcher.wedge}
  - {at: 50.5s, do: dispatcher.heal}
  - {at: 51.5s, do: process.pause, for: 5s}
  - {at: 56.5s, do: dispatcher.wedge}
---
name: commands are not behind a pool whose outage has just ended
node: {stores: [events]}
steps:
  - {at: 1s, do: store.hang, target: events}
  - {at: 1s, do: drivers.wedge}
  - {at: 1s, do: commands.begin}
  - {at: 5m, do: store.heal, target: events}
  - {at: 5m, do: drivers.heal}
  - {at: 5m1s, until: 6m55s, expect: {components: {liveness: {reason: suspected}}}}
  - {at: 7m5s, expect: {stalls: [kernel]}}
