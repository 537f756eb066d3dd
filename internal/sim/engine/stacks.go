package engine

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// Model has the engine answer for a host whose waits are modelled. With none, nothing is known of any.
func (e *Engine) Model(host seam.Stacks) { e.host = host }

// Look implements [seam.Stacks].
func (e *Engine) Look(works []evidence.Work, maxAge time.Duration) []evidence.Sighting {
	if e.host == nil {
		return make([]evidence.Sighting, len(works))
	}
	return e.host.Look(works, maxAge)
}

// Caller implements [seam.Stacks].
func (e *Engine) Caller() evidence.Caller {
	if e.host == nil {
		return evidence.Caller{}
	}
	return e.host.Caller()
}
