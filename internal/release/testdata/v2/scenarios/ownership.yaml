name: a hand-over within the grace is normal, and past it degrades
node: {leaseGroups: [{name: orders, members: [node-1, node-2, node-3]}]}
steps:
  - {at: 10s, do: group.members, target: orders, members: [node-1, node-2]}
  - {at: 12s, until: 1m8s, expect: {components: {ownership/orders: {status: UP, handover: true}}}}
  - {at: 1m13s, expect: {ready: true, components: {ownership/orders: {status: DEGRADED, reason: handover_overdue}}}}
  - {at: 2m, do: group.own, target: orders, partitions: share}
  - {at: 2m2s, expect: {components: {ownership/orders: {status: UP, owned: [1, 2, 4, 8, 9, 10, 12, 13]}}}}
---
name: owning none of a share takes the node out after the grace
node: {leaseGroups: [{name: orders}]}
steps:
  - {at: 10s, do: group.own, target: orders, partitions: []}
  - {at: 10s, until: 1m8s, expect: {ready: true}}
  - {at: 1m13s, expect: {ready: false, live: true, components: {ownership/orders: {status: DOWN, reason: owns_none}}}}
---
name: an empty share is fine
node: {leaseGroups: [{name: orders, partitions: 1, members: [node-1, node-2]}]}
steps:
  - {at: 2s, until: 5m, expect: {status: UP, components: {ownership/orders: {share: []}}}}
---
name: a lease store outage makes the node unready and leaves it live
node: {leaseGroups: [{name: orders}]}
steps:
  - {at: 5s, do: leases.fail, target: orders}
  - {at: 35s, until: 10m, expect: {ready: false, live: true, components: {ownership/orders: {reason: lease_store_down}}}}
  - {at: 10m5s, do: leases.heal, target: orders}
  - {at: 10m17s, expect: {ready: true, components: {ownership/orders: {status: DEGRADED, reason: lease_store_failing}}}}
---
name: a group that does not run takes an active node out
node: {leaseGroups: [{name: orders}]}
steps:
  - {at: 5s, do: group.stop, target: orders}
  - {at: 7s, expect: {ready: false, components: {ownership/orders: {status: DOWN, reason: not_running}}}}
---
name: a lease store that two groups share takes both down
node: {leaseGroups: [{name: orders, leases: etcd}, {name: billing, leases: etcd}]}
steps:
  - {at: 5s, do: leases.fail, target: orders}
  - {at: 30s, expect: {components: {ownership/orders: DOWN, ownership/billing: {reason: lease_store_down}}}}
