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
---
name: 200 jobs a second for 32 workers that take 2 s each is overload, for an hour
node: {drivers: {workers: 32, limit: 4000}}
steps:
  - {at: 5s, do: drivers.load, rate: 200, takes: 2s}
  - {at: 5s, until: 1h, expect: {ready: true, live: true}}
  - {at: 2m, until: 10m, expect: {components: {liveness: {reason: overloaded, overloaded: [drivers]}}}}
  - {at: 1h, do: drivers.load, rate: 0, expect: {components: {liveness: {reason: overloaded}}}}
  - {at: 1h5m, expect: {status: UP}}
---
name: so is a pool that sheds the tick while it works
node: {drivers: {workers: 32, limit: 4000, sheds: true}}
steps:
  - {at: 5s, do: drivers.load, rate: 200, takes: 2s}
  - {at: 5s, until: 20m, expect: {ready: true, live: true}}
  - {at: 2m, until: 20m, expect: {components: {liveness: {reason: overloaded}}}}
---
name: an overloaded pool that then deadlocks is a stall, on time
node: {drivers: {workers: 4, limit: 100}}
steps:
  - {at: 5s, do: drivers.load, rate: 10, takes: 1s}
  - {at: 5m, do: drivers.wedge, waits: lock}
  - {at: 5m, until: 7m50s, expect: {live: true}}
  - {at: 8m5s, expect: {stalls: [drivers]}}
---
name: a burst that no tick can get through is told from a stall by the host's reports
node: {drivers: {workers: 2, reportsProgress: true}}
steps:
  - {at: 5s, do: drivers.load, count: 1000, takes: 2s}
  - {at: 70s, until: 16m, expect: {components: {liveness: {reason: overloaded}}}}
  - {at: 17m, expect: {status: UP}}
---
name: 8 critical actors with 1,000 messages each, on 4 workers, are overloaded
options: {stallTimeout: 2s}
node: {dispatcher: {workers: 4}, actors: [{name: accounts, count: 8, critical: true, onDispatcher: true}]}
steps:
  - {at: 1s, do: actor.send, target: accounts, count: 1000, takes: 10ms}
  - {at: 1s, until: 25s, expect: {ready: true, live: true}}
  - {at: 3s, until: 10s, expect: {components: {liveness: {reason: overloaded}, actors/accounts: {reason: overloaded}}}}
  - {at: 25s, expect: {status: UP}}
---
name: actors that wait for a dispatcher which hangs on the network are unclear with it
node: {actors: [{name: accounts, critical: true, onDispatcher: true}]}
steps:
  - {at: 5s, do: dispatcher.wedge, waits: network}
  - {at: 5s, do: actor.send, target: accounts}
  - {at: 70s, until: 15m, expect: {components: {liveness: {reason: unclear}}}}
---
name: commands stay behind a pool that is unclear, though a slow store holds both at each checkpoint
node: {stores: [events]}
steps:
  - {at: 0s, do: store.slow, target: events, latency: 5s}
  - {at: 1s, do: drivers.wedge, waits: network}
  - {at: 1s, do: commands.begin}
  - {at: 1s, until: 15m, expect: {live: true}}
---
name: commands are not behind a pool whose store has just been removed
node: {stores: [events]}
steps:
  - {at: 1s, do: store.hang, target: events}
  - {at: 1s, do: drivers.wedge}
  - {at: 1s, do: commands.begin}
  - {at: 90s, do: component.remove, target: stores/events}
  - {at: 91s, until: 3m, expect: {components: {liveness: {reason: suspected}}}}
  - {at: 3m35s, expect: {stalls: [drivers, kernel]}}
---
name: work stays held while a second outage zeroes its clock
node: {stores: [events]}
steps:
  - {at: 1s, do: store.fail, target: events}
  - {at: 1s, do: commands.begin}
  - {at: 70s, until: 3m, expect: {components: {liveness: {reason: held}}}}
  - {at: 95s, do: store.call, target: events, operation: read, result: ok}
---
name: commands are unclear behind a dispatcher that is held by a store which they do not wait on
node: {stores: [events], contexts: [{name: default, waitsOn: []}]}
steps:
  - {at: 1s, do: store.hang, target: events}
  - {at: 1s, do: dispatcher.wedge}
  - {at: 1s, do: commands.begin}
  - {at: 1s, until: 15m, expect: {live: true}}
