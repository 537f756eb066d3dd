// Package probes answers for a node's health over HTTP.
//
// [Handler] is safe on an open port, and serves the probes of Kubernetes, a JSON summary and Spring
// Boot Actuator's routes. [Diagnostics] shows everything, to those who may see it. Both answer
// GET and HEAD, and can be mounted under a prefix with [net/http.StripPrefix]. Only the diagnostics'
// route for maintenance changes anything.
//
// The gRPC health service and systemd's protocol are in packages below this one, so that a program
// links only what it uses.
package probes
