// Package waitgraph decides what stuck work is waiting for. It has no goroutine, lock or clock.
//
// A [Graph] holds the goroutines of the process and the pieces of watched work. [Inquiry.Follow] starts at one
// stuck piece, and follows its wait to whatever can end that wait. The place where the chain ends is the finding.
//
// Go does not say who holds a lock or who will read a channel, so most links are inferred. The inference errs
// towards too many links. A link too many delays a restart until its trial. A link too few restarts a healthy node.
//
// All times are the runtime's watched time. A time of zero means that the event has not happened.
package waitgraph
