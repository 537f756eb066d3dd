// Package incidents has only tests. They stage real incidents, each in a process of its own, and compare the runtime's
// verdict with the one that follows from how the incident was built.
//
// An incident is a piece of watched work that waits through a chain of links. The chain ends in a bug, outside the
// process, or in something that moves. The program in testdata/shop acts it out, and uses only the public API.
//
// These variables steer the tests:
//
//	NODEHEALTH_INCIDENTS=2000           how many incidents to draw
//	NODEHEALTH_INCIDENTS_FROM=1         the first seed
//	NODEHEALTH_INCIDENTS_AT_ONCE=32     how many processes each test runs at a time
//	NODEHEALTH_INCIDENTS_SECONDS=3      the stallTimeout, to which all of an incident's times are scaled
//	NODEHEALTH_INCIDENT=17              replay this seed alone, with its log, its liveness details and its goroutines
//	NODEHEALTH_INCIDENTS_AGAINST=DIR    judge the runtime in another checkout, such as an earlier release's
//	NODEHEALTH_SOAK=1                   run each named incident in every kind of work, and at both sizes
//
// To add an ending, name it in package plan, write it in package part, and give it a row in the table of endings.
// A share in that table changes the incident of most seeds. A place at the end of rareEndings changes one in a hundred.
package incidents
