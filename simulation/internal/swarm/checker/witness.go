package checker

import (
	"strings"

	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// witness learns what the host does between steps. It reviews before and after, since a verdict can come
// and go between two ticks.
type witness struct{ *Checker }

func (w witness) CallBegan(call *model.Call) {
	w.catchUpIfLater()
	w.storeOf(call).began(call)
}

func (w witness) CallEnded(call *model.Call, result scenario.Result) {
	w.catchUpIfLater()
	w.storeOf(call).ended(call, result)
	w.review()
}

func (w witness) Progressed(name model.Work) {
	if name == model.Dispatcher && w.liveness.dispatcher.idle() || name == model.Drivers && w.liveness.drivers.idle() {
		return // a tick has come straight back
	}
	w.catchUpIfLater()
	if progressed := w.liveness.progress[name]; progressed != nil {
		progressed()
	}
	w.review()
}

// catchUpIfLater saves most reviews, since one follows whatever happens.
func (w witness) catchUpIfLater() {
	if w.host.World.Monotonic() != w.monotonic {
		w.catchUp()
	}
}

func (w witness) storeOf(call *model.Call) *store {
	_, name, _ := strings.Cut(call.Store, "/")
	return w.store(name)
}
