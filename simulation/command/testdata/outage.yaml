name: an outage makes the node unready and leaves it live
node: {stores: [events]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 45s, until: 1h, expect: {ready: false, live: true, components: {stores/events: DOWN}}}
