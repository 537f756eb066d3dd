// Package probes serves a node's health over HTTP, for a kubelet, a load balancer or a person.
//
// It has two handlers. Mount both on your own server:
//
//	mux.Handle("/", probes.Handler(health))
//
//	diagnostics, err := probes.Diagnostics(health, probes.Secret(os.Getenv("NODEHEALTH_TOKEN")))
//	if err != nil {
//		return err
//	}
//	mux.Handle("/debug/health/", diagnostics)
//
// [Handler] is safe on an open port, because it shows only statuses and reason codes. Point a load balancer at /readyz,
// which fails while the node cannot serve. Point a liveness probe at /livez, which fails only when a restart would
// help. An outage of a database fails /readyz, and leaves /livez passing.
//
// [Diagnostics] serves the status page and the full report, with error texts and stacks. It needs an [Access], which
// says who may see those.
//
// Both handlers answer GET and HEAD, and can be mounted under a prefix with [net/http.StripPrefix]. No request calls
// a store or waits for your code. Only the route /debug/health/maintenance changes anything.
//
// The gRPC health service is in package grpchealth, and systemd's protocol is in package systemd. They are apart so
// that a program links only what it uses.
package probes
