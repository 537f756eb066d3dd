// Package corpus has only tests: small blocking bugs of the kinds that real programs have, each run as stuck work
// to see whether the evidence names its line. They never end, and so each pass over them gets a process of its own.
package corpus
