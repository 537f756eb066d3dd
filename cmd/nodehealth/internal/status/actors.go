package status

import (
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

func actorsFact(d *messages.ActorsDetails) string {
	var facts []string
	if d.DeadLetters == nil {
		facts = append(facts, terminal.Count(d.Count, "actor"))
	} else {
		facts = append(facts, terminal.Count(int(d.DeadLetters.Total), "dead letter"))
	}
	if d.Unwatched != nil {
		facts = append(facts, fmt.Sprintf("%d unwatched", d.Unwatched.Count))
	}
	if d.Backlog != nil {
		facts = append(facts, fmt.Sprintf("mailbox %d, %s", d.Backlog.Length, d.Backlog.Trend))
	}
	if d.Unanswered != nil {
		facts = append(facts, fmt.Sprintf("%.0f%% of %s unanswered", 100*d.Unanswered.FailureShare, d.Unanswered.Message))
	}
	return strings.Join(facts, ", ")
}
