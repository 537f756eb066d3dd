package rules

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/nodehealth/nodehealth/messages"
)

// reasonCode is the form of a reason. A reason is shown without authentication and in metrics, so it must not be free
// text.
var reasonCode = regexp.MustCompile(`^[a-z0-9_]{1,64}$`)

// ConditionUnknown is the verdict of a condition that was never set.
func ConditionUnknown() messages.Verdict {
	return down(messages.ReasonUnknown, "The condition has never been set.")
}

// ConditionCheckFailed is the verdict of a condition whose check gave no verdict.
func ConditionCheckFailed() messages.Verdict {
	return down(messages.ReasonCheckFailed, "The condition's check failed.")
}

// Condition validates a verdict that the host gives, and fills in a missing reason or message.
func Condition(given messages.Verdict) (messages.Verdict, error) {
	switch given.Status {
	case messages.Up:
		return up, nil
	case messages.Degraded, messages.Down:
	default:
		return given, fmt.Errorf("status %.64q is not UP, DEGRADED or DOWN", given.Status)
	}
	given.Reason = cmp.Or(given.Reason, messages.ReasonUnmet)
	if !reasonCode.MatchString(string(given.Reason)) {
		return given, fmt.Errorf("reason %.64q is not 1 to 64 of a-z, 0-9 and _; put text in the message", given.Reason)
	}
	given.Message = cmp.Or(given.Message, fmt.Sprintf("The service reports the condition as %q.", given.Reason))
	return given, nil
}
