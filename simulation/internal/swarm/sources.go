package swarm

import (
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// sources tells the checker how all the work is wired.
func (h *host) sources() (sources []checker.Source) {
	for _, path := range slices.Sorted(maps.Keys(h.wired)) {
		wiring, parent := h.wired[path], parentOf(path)
		source := checker.Source{Path: path, Kind: workKinds[parent].stall, Options: h.options, Critical: wiring.Critical, OnDispatcher: wiring.OnDispatcher}
		wiring.Options.Apply(&source.Options)
		onlyIfCritical := parent == messages.PathActors || parent == messages.PathSupervisors || parent == messages.PathConditions
		source.CanStall = wiring.Critical || !onlyIfCritical && !wiring.NotCritical
		for _, user := range h.storeUsers() {
			if h.needs(path, user.Path()) {
				source.Needs = append(source.Needs, user.StoreName())
			}
		}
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
	return sources
}
