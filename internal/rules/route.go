package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Route judges one route of a server.
type Route struct {
	Name         string
	StallTimeout time.Duration
	Required     bool
	Outcomes     Outcomes
	StillSince   time.Duration // the time from which the stillest request's clock runs, or Never
}

// Verdict judges the route, given whether its stall holds.
func (r *Route) Verdict(now time.Duration, stalled bool) messages.Verdict {
	share, failing := r.Outcomes.Failing(now)
	switch {
	case stalled:
		return down(messages.ReasonStuck, "A request to %q is stuck.", r.Name)
	case failing && r.Required:
		return down(messages.ReasonMostlyFailing, "%.0f%% of the recent requests to %q have failed.", 100*share, r.Name)
	case now-r.StillSince >= r.StallTimeout/checkpoints:
		return degraded(messages.ReasonStuck, "A request to %q is not moving.", r.Name)
	case failing:
		return degraded(messages.ReasonMostlyFailing, "%.0f%% of the recent requests to %q have failed.", 100*share, r.Name)
	default:
		return up
	}
}

// WorseRoute returns whichever of two routes' verdicts the server shows. The graver status wins. On a tie, a stuck
// route wins over a failing route.
func WorseRoute(a, b messages.Verdict) messages.Verdict {
	if b.Status.WorseThan(a.Status) || b.Status == a.Status && b.Reason == messages.ReasonStuck && a.Reason != b.Reason {
		return b
	}
	return a
}
