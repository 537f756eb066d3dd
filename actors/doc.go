// Package actors is the health runtime that a service embeds. The service reports what it does, and the runtime
// answers three questions:
//
//   - Can the node serve? See [NodeHealth.Ready].
//   - Would a restart help? See [NodeHealth.Live].
//   - What is wrong, and since when? See [NodeHealth.Health].
//
// A node is one process of the service, and the host is that process's own code.
//
// # Getting started
//
// Make a [NodeHealth] with [New], and add what the node depends on and the work that it does. Serve the answers
// with package probes, and call [NodeHealth.RunUntil]. A Proto.Actor service starts with [NodeHealth.WatchSystem]
// and [NodeHealth.AddStore]. The packages under backends wire common drivers and servers.
//
// Each Add method returns a handle, through which the host reports its work. Components may be added and removed
// while the runtime runs. Methods are safe for concurrent use, unless their documentation says otherwise.
//
// # What makes a node unready
//
// A node is ready while it is RUNNING and nothing that it needs is DOWN. It needs its stores, lease groups and
// topics, and each component that is marked [Required]. A DEGRADED component shows in the report, and fails no probe.
//
// # What restarts a node
//
// Liveness fails after a fatal error (see [NodeHealth.Fatal]) or a stall. A stall is critical work that has stood
// still for too long. When work stands still, the runtime probes the stores that the work needs, and reads the
// goroutines' stacks. It follows the wait from one goroutine to the next, and the end of that chain decides:
//
//   - Something that moves, such as a long queue: liveness does not fail.
//   - A store that is failing: liveness does not fail, because a restart would not bring the store back.
//   - A deadlock, or a wait that nothing in the process will end: liveness fails after StallTimeout.
//   - The network, a sleep or a retry loop: the work is unclear. Liveness fails only after TrialAfter. That restart
//     is called a trial, because it may not help.
//
// A restart is put off by the option ObserveOnly, by a [Maintenance], by the memory of a restart that did not help
// (see [WithPostMortem]), and by peers that have the same stall (see package actors/peers). StallTimeout, TrialAfter
// and the other thresholds are fields of [Options].
//
// # Ticks and samples
//
// The runtime looks at the node once a tick, which is a second by default. Once each SampleInterval it takes a
// sample: it probes the stores, reads the subscriptions and checks the conditions. Those callbacks run on goroutines
// of their own, so a callback that blocks or panics harms only its own component.
package actors
