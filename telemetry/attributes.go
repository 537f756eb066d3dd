package telemetry

import "go.opentelemetry.io/otel/attribute"

// Attributes of metrics and spans.
const (
	keyNode      = attribute.Key("nodehealth.node")
	keyComponent = attribute.Key("nodehealth.component")
	keyState     = attribute.Key("nodehealth.state")
	keyReason    = attribute.Key("nodehealth.reason")
	keyOutcome   = attribute.Key("nodehealth.outcome")
	keyStall     = attribute.Key("nodehealth.stall")
	keyFinding   = attribute.Key("nodehealth.finding")
	keyBy        = attribute.Key("nodehealth.by")
	keyRoute     = attribute.Key("nodehealth.route")
	keySet       = attribute.Key("nodehealth.set")
)

// Attributes of spans only.
const (
	keyQuestion  = attribute.Key("nodehealth.question")
	keyReady     = attribute.Key("nodehealth.ready")
	keyLive      = attribute.Key("nodehealth.live")
	keyFrom      = attribute.Key("nodehealth.previous_state")
	keyMessage   = attribute.Key("nodehealth.message")
	keyPhase     = attribute.Key("nodehealth.phase")
	keyOmitted   = attribute.Key("nodehealth.omitted_changes")
	keyErrorType = attribute.Key("error.type")

	keySummary      = attribute.Key("nodehealth.diagnosis.summary")
	keyRestartHelps = attribute.Key("nodehealth.diagnosis.restart_helps")
	keyNextStep     = attribute.Key("nodehealth.diagnosis.next_step")
)

// other stands for the values of an attribute that are past its cap.
const other = "other"
