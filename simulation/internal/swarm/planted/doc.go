// Package planted has only tests. They plant bugs in a copy of the runtime, to show that the swarm can
// find one. The copy exists only in an overlay that the tests give to the compiler.
package planted
