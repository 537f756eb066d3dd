// Package messages has the types in which nodehealth reports a node's health: statuses, reason codes, reports and
// events.
//
// A node is one process of a service, and the host is that process's own code. A [Report] is a tree of components, each
// named by a path such as "stores/events". Each [Component] has a [Verdict]: the status UP, DEGRADED or DOWN, and a
// stable [Reason] code unless the status is UP. [Reasons] explains every code. While anything is wrong, the report's
// [Diagnosis] names the root cause and says whether a restart helps.
//
// A stall is work that has stood still for so long that a restart is due. [LivenessDetails] list the stalls, and each
// [StallClock] has the chain of waits that leads from the stuck work to its cause. Words such as stallTimeout and
// failureWindow in these comments are options, which package actors documents.
//
// The package imports only the standard library, so a client of the HTTP routes can decode JSON into these types
// without linking the runtime. Structs gain fields in later releases, so build them with field names.
package messages
