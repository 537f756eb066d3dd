package checker

import (
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

type verdict struct {
	status messages.Status
	reason messages.Reason
}

func (v verdict) String() string { return strings.TrimSpace(string(v.status) + " " + string(v.reason)) }

// ruling is the verdicts that a component may show now. The host cannot know when the runtime last
// probed, so a rule may surely match, surely not, or perhaps. "In every list, the first match wins."
type ruling struct {
	allowed []verdict // the last is the one that holds unless a doubtful rule matches
	decided bool
}

// perhaps adds a rule that may match, and surely does if must is set.
func (r *ruling) perhaps(may, must bool, status messages.Status, reason messages.Reason) {
	if !r.decided && (may || must) {
		r.allowed, r.decided = append(r.allowed, verdict{status, reason}), must
	}
}

func (r *ruling) when(holds bool, status messages.Status, reason messages.Reason) {
	r.perhaps(holds, holds, status, reason)
}

func (r *ruling) otherwiseUp() { r.when(true, messages.Up, "") }

func (r *ruling) reset() { r.allowed, r.decided = r.allowed[:0], false }

// has reports whether the verdict may, and must, have this status.
func (r *ruling) has(status messages.Status) (may, must bool) {
	must = true
	for _, v := range r.allowed {
		may, must = may || v.status == status, must && v.status == status
	}
	return may, must
}

// nearest is the allowed verdict that a scenario file expects in place of another, since it can name only one.
func (r *ruling) nearest(shown verdict) verdict {
	if first := r.allowed[0]; !first.status.WorseThan(shown.status) {
		return first
	}
	return r.allowed[len(r.allowed)-1]
}

func (r *ruling) String() string {
	words := make([]string, len(r.allowed))
	for i, v := range r.allowed {
		words[i] = v.String()
	}
	return strings.Join(words, " or ")
}
