package runner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func (s *Session) subscribe() {
	if s.config.Trace == nil && s.config.OnChange == nil {
		return
	}
	s.Health.Subscribe(func(event messages.Event) {
		if event.Lost > 0 {
			s.Trace("lost", fmt.Sprint(event.Lost, " events"))
		}
		if event.Change == nil {
			return
		}
		s.traceChange(*event.Change)
		if s.config.OnChange != nil {
			s.config.OnChange(s.Now(), *event.Change)
		}
	})
}

func (s *Session) traceStep(step scenario.Step) {
	if s.config.Trace != nil {
		step.Expect, step.Until = nil, 0
		_, action, _ := strings.Cut(step.String(), "do: ")
		s.Trace("do", strings.TrimSuffix(action, "}"))
	}
}

func (s *Session) traceChange(change messages.Change) {
	verdict := strings.TrimSpace(fmt.Sprint(cmp.Or(change.Status, "removed"), " ", change.Reason))
	switch {
	case change.Path == "":
		s.Trace("verdict", fmt.Sprintf("ready: %t, live: %t, %s", change.Ready, change.Live, verdict))
	case !change.Derived:
		s.Trace("change", change.Path+" "+verdict)
	}
}

// Trace adds a line to the trace, if the session has one.
func (s *Session) Trace(kind, what string) {
	if s.config.Trace != nil {
		fmt.Fprintf(s.config.Trace, "%10s  %-7s  %s\n", scenario.Format(s.Now()), kind, text.Printable(what))
	}
}
