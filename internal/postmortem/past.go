package postmortem

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// past is what a new run takes over from those before it.
type past struct {
	previous *messages.PreviousRun
	memory   rules.Memory
	errors   map[string][]messages.ErrorEntry // the supervisors', by path, oldest first
}

// readPast skips what it cannot read: a damaged or newer run must not keep this one from being recorded.
func readPast(dir string, scrub func(string) string) past {
	p := past{errors: map[string][]messages.ErrorEntry{}}
	folders, _, _ := listRuns(dir)
	for _, folder := range slices.Backward(folders) {
		h, ours, _ := folder.header()
		if !ours || folder.inUse() {
			continue
		}
		p.previous, p.memory = nil, nil
		if h.Version > Version {
			continue
		}
		p.memory = folder.memory()
		if run, err := readEnding(folder, h, scrub); err == nil {
			p.previous = &run.PreviousRun
		}
		stored, _ := readFrom[Error](folder.path, errorsJournal, new(int))
		for _, e := range stored {
			if strings.HasPrefix(e.Path, messages.PathSupervisors+"/") {
				e.EarlierRun, e.Ongoing = true, false
				p.errors[e.Path] = append(p.errors[e.Path], e.ErrorEntry)
			}
		}
	}
	return p
}
