name: requests that go from actor to actor and are answered are UP
node: {system: [{name: orders, critical: true}, {name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: orders, via: [pricer], every: 1s, takes: 800ms, result: ok}
  - {at: 5s, until: 10m, expect: {status: UP}}
---
name: an actor that never replies is named, and restarts nothing
node: {system: [{name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: pricer, every: 1s, result: lost}
  - {at: 15s, until: 35m, expect: {live: true, components: {actors/pricer: {reason: unanswered, unanswered: {pid: host/pricer}}}}}
  - {at: 35m, do: actor.requests, target: pricer, every: 1s, result: ok}
  - {at: 36m, expect: {status: UP}}
---
name: actors that await each other restart the node on time
node: {system: [{name: orders, critical: true}, {name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: orders, via: [pricer, orders], timeout: 1h, result: ok}
  - {at: 5s, until: 3m4s, expect: {live: true}}
  - {at: 3m10s, expect: {live: false, components: {liveness: {stalls: [actor], trial: false}}}}
  - {at: 4m, do: actor.requests, target: orders, result: none}
  - {at: 4m3s, expect: {status: UP}}
---
name: a cycle whose requests time out is named, and restarts nothing
node: {system: [{name: orders, critical: true}, {name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: orders, via: [pricer, orders], every: 3s, timeout: 1s, result: ok}
  - {at: 10s, until: 35m, expect: {live: true, components: {actors/orders: {reason: request_cycle}, actors/pricer: {reason: request_cycle}}}}
---
name: a mailbox that only grows is overloaded, and restarts nothing
node: {system: [{name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: pricer, every: 500ms, takes: 1s, timeout: 1h, result: ok}
  - {at: 90s, until: 35m, expect: {live: true, components: {actors/pricer: {reason: overloaded, backlog: {trend: falling_behind}}}}}
---
name: an actor that awaits one which is far behind is moving
node: {system: [{name: orders, critical: true}, {name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.send, target: pricer, count: 600, takes: 1s}
  - {at: 5s, do: actor.requests, target: orders, via: [pricer], timeout: 1h, result: ok}
  - {at: 100s, until: 10m, expect: {live: true, components: {actors/orders: {reason: overloaded}, actors/pricer: {status: UP}}}}
  - {at: 12m, expect: {status: UP}}
---
name: an actor that awaits one on the network is unclear, and one that awaits a deadlock is not
node: {system: [{name: orders, critical: true}, pricer]}
steps:
  - {at: 5s, do: actor.block, target: pricer, waits: network}
  - {at: 5s, do: actor.requests, target: orders, via: [pricer], timeout: 1h, result: ok}
  - {at: 70s, until: 10m, expect: {live: true, components: {liveness: {reason: unclear}}}}
  - {at: 10m, do: actor.block, target: pricer, waits: lock}
  - {at: 14m30s, expect: {live: false, components: {liveness: {trial: false}}}}
---
name: an actor that awaits one in a call to a store that is away is held
node: {stores: [events], system: [{name: orders, critical: true, waitsOn: []}, pricer]}
steps:
  - {at: 5s, do: store.hang, target: events}
  - {at: 5s, do: actor.block, target: pricer, waits: call, store: events}
  - {at: 5s, do: actor.requests, target: orders, via: [pricer], timeout: 2h, result: ok}
  - {at: 2m, until: 40m, expect: {live: true, components: {liveness: {reason: held}}}}
---
name: requests for an actor that has stopped are shown until it is back
node: {system: [{name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: pricer, every: 1s, result: ok}
  - {at: 1m, do: actor.stop, target: pricer}
  - {at: 65s, until: 35m, expect: {live: true, components: {actors/system: {reason: dead_letters, deadLetters: {pid: host/pricer}}}}}
  - {at: 35m, do: actor.mend, target: pricer}
  - {at: 35m2s, expect: {status: UP}}
---
name: an actor that had been working, is given up and is still asked gets a trial
node: {system: [{name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: pricer, every: 1s, result: ok}
  - {at: 1m, do: actor.giveUp, target: pricer}
  - {at: 65s, until: 16m, expect: {live: true, components: {actors/pricer: {reason: crash_loop}}}}
  - {at: 32m, expect: {live: false, components: {liveness: {stalls: [actor], trial: true}}}}
---
name: an actor that is given up for a crash at its start restarts nothing, though it is asked
node: {system: [{name: pricer, critical: true}]}
steps:
  - {at: 5s, do: actor.requests, target: pricer, every: 1s, result: ok}
  - {at: 1m, do: actor.crash, target: pricer}
  - {at: 65s, until: 35m, expect: {live: true, components: {actors/pricer: {reason: crash_loop}}}}
