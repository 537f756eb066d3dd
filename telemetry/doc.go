// Package telemetry turns what the health runtime sees into OpenTelemetry metrics and spans, and
// into log records.
//
// A host does not call this package. Package actors does, with the providers and the logger that the host gave it, or
// else with the global ones. This package links only the OpenTelemetry API. To set the SDK up from the environment, see
// [github.com/nodehealth/nodehealth/telemetry/otelenv].
//
// Every span is made after the fact, with explicit timestamps. So a span processor that blocks delays nothing but other
// telemetry. The names of all metrics and spans start with "nodehealth.", and the number of series is capped.
package telemetry
