package swarm

import (
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// confess tells the checker why each piece of work is blocked. The cause is worked out as the plan is played, so it
// stays true when faults meet, and when shrinking leaves some faults out.
func (h *host) confess() {
	for _, work := range h.works() {
		if h.blocked[work] && !h.cannotBlock(work) {
			h.checker.Because(work, h.causeOf(work))
		}
	}
}

func (h *host) causeOf(work string) checker.Cause {
	trouble := h.troubles[work]
	switch {
	case trouble == nil:
		return checker.Outage
	case h.turned[trouble]:
		return checker.Bug
	case trouble.wait.Store != "":
		return h.causeOfCalls(work, trouble)
	case h.isBehindHungWork(work, trouble.behind):
		return checker.Beyond
	default:
		return trouble.cause
	}
}

// isBehindHungWork reports whether a holder waits beyond the process, and has not let go since some work came to wait for it.
func (h *host) isBehindHungWork(work, holder string) bool {
	trouble := h.troubles[holder]
	holds := trouble != nil && trouble.behind == "" && h.blocked[holder] && !h.cannotBlock(holder) && h.blockedAt[holder] <= h.blockedAt[work]
	return holds && h.causeOf(holder) == checker.Beyond
}

// causeOfCalls returns the cause for work that calls a store. The store's own faults may settle why the work does not finish.
func (h *host) causeOfCalls(work string, trouble *incident) checker.Cause {
	store := h.storeUsers()[slices.Index(h.storeNames(), trouble.wait.Store)].Path()
	inCall := trouble.wait.Place == scenario.InCall
	switch {
	case parentOf(work) == commands:
		return checker.Hidden // the runtime cannot tell the calls of commands from those of other work
	case !h.hasStore(store):
		return checker.Hidden // nothing watches the calls to a store that has been removed
	case inCall && h.suffering(store, storeIgnored) != nil:
		return checker.Bug
	case inCall && h.suffering(store, storeFails, storeHangs, storeLocked, leasesAway) != nil:
		return checker.Outage
	default:
		return trouble.cause
	}
}

// sources tells the checker how all the work is wired.
func (h *host) sources() (sources []checker.Source) {
	for _, path := range slices.Sorted(maps.Keys(h.wired)) {
		wiring, parent := h.wired[path], parentOf(path)
		source := checker.Source{Path: path, Kind: workKinds[parent].stall, Options: h.options, Critical: wiring.Critical, OnDispatcher: wiring.OnDispatcher}
		wiring.Options.Apply(&source.Options)
		onlyIfCritical := parent == messages.PathActors || parent == messages.PathSupervisors || parent == messages.PathConditions
		source.CanStall = wiring.Critical || !onlyIfCritical && !wiring.NotCritical
		source.Needs = h.needed(path)
		source.Works = slices.DeleteFunc(h.works(), func(work string) bool { return componentOf(work) != path })
		switch {
		case isQueue(path), parent == commands:
			source.Path = messages.PathNode
		case parent == messages.PathSupervisors:
			source.Works = []string{path, path + "/" + task}
		case len(source.Works) == 0: // the component as a whole is its one piece of work
			source.Works = []string{path}
		}
		sources = append(sources, source)
	}
	return append(sources, h.absentSources()...)
}

// needed lists the names of the stores that some work waits on.
func (h *host) needed(work string) (names []string) {
	for _, user := range h.storeUsers() {
		if h.needs(work, user.Path()) {
			names = append(names, user.StoreName())
		}
	}
	return names
}
