package model

import "github.com/nodehealth/nodehealth/simulation/internal/scenario"

// unwiredName is that of the goroutine which runs no watched work.
const unwiredName = "goroutine"

func (h *Host) doToGoroutine(step scenario.Step) {
	switch {
	case step.Do == scenario.GoroutineUnblock:
		h.unwired.release()
		h.unwired = nil
	case h.unwired == nil:
		h.unwired = h.newPiece(unwiredName, unwiredName, func() {})
		h.unwired.change(scenario.Wait{Place: scenario.OnLock})
		h.unwired.started()
	}
}
