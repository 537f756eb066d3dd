package model

import (
	"context"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// The bounds that the rules state.
const (
	maxProbesOut = 256 // and one more for each hour
	maxTicksOut  = 128
	maxHistory   = 1000
)

// Harm is something that the runtime did to its host, and that no verdict shows.
type Harm struct {
	Promise int // the number of the promise that the harm breaks
	What    string
}

func (h *Host) suffer(promise int, format string, args ...any) {
	if h.harm == nil {
		h.harm = &Harm{promise, fmt.Sprintf(format, args...)}
	}
}

// Harm returns the first harm that the host has suffered, or nil.
func (h *Host) Harm() *Harm {
	if crash := h.World.Crash(); crash != nil {
		h.suffer(8, "%v", crash)
	}
	if kept := len(h.Health.History()); kept > maxHistory {
		h.suffer(8, "%d changes are kept", kept)
	}
	for _, history := range h.Health.Errors() {
		if len(history.Errors) > h.Health.Options().ErrorsStored {
			h.suffer(8, "%s keeps %d errors", history.Path, len(history.Errors))
		}
	}
	return h.harm
}

// Report asks for the node's health, and notes a harm if the request waits or probes a store.
func (h *Host) Report(ctx context.Context) (*messages.Report, error) {
	probes, began := h.probes, h.World.Monotonic()
	patience := time.Duration(0)
	if len(h.wedged) > 0 {
		patience = time.Second // a report waits this long for a component's actor that is held
	}
	report, err := h.Health.Health(ctx)
	if waited := h.World.Monotonic() - began; waited > patience {
		h.suffer(5, "a health request waited for %s", waited)
	} else if waited == 0 && h.probes != probes {
		h.suffer(5, "a health request probed a store")
	}
	return report, err
}

// watchProbes notices probes of one store that overlap or pile up.
func (h *Host) watchProbes(path string, probe func(context.Context) error) func(context.Context) error {
	var latest context.Context // of the latest probe; it ends when that probe returns or is abandoned
	out := 0
	return func(ctx context.Context) error {
		h.probes++
		out++
		if out > maxProbesOut+int(h.World.Monotonic()/time.Hour) {
			h.suffer(8, "%d probes of %s have not returned", out, path)
		}
		defer func() { out-- }()
		if ctx.Err() == nil {
			if out > 1 && latest != nil && latest.Err() == nil {
				h.suffer(8, "two probes of %s run at once", path)
			}
			latest = ctx
		}
		return probe(ctx)
	}
}
