package postmortem

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// maxMemory is room for a full one, with every character escaped.
const maxMemory = 256 << 10

// remembered is the content of a run's memory file. Each run writes what it took over, so the last one has it all.
type remembered struct {
	Stalls rules.Memory `json:"stalls"`
}

// memory is empty if the file is missing or damaged, so that the node restarts on time.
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
	if len(memory) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	content, err := json.Marshal(remembered{memory})
	if err != nil {
		return err
	}
	return replace(path, append(content, '\n'), false)
}
