package postmortem

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
	folders, _ := listRuns(dir)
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

// maxMemory is room for a full restart memory, with every character escaped.
const maxMemory = 256 << 10

// remembered is the content of a run's memory file. Each run writes what it took over, so the last one has it all.
type remembered struct {
	Stalls rules.Memory `json:"stalls"`
}

// memory returns the run's restart memory. It is empty if the file is missing or damaged, so that the node restarts on
// time.
func (f runFolder) memory() rules.Memory {
	var file remembered
	content, err := readAtMost(filepath.Join(f.path, memoryFile), maxMemory)
	if err != nil || json.Unmarshal(content, &file) != nil {
		return nil
	}
	return file.Stalls
}

func (f runFolder) writeMemory(memory rules.Memory) error {
	path := filepath.Join(f.path, memoryFile)
	if len(memory) > 0 {
		return replaceJSON(path, remembered{memory})
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
