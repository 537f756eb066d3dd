package postmortem

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Story is what a folder says of one run that has ended, and of the runs around it.
type Story struct {
	Version int `json:"version"`
	*Run
	Others  []Summary `json:"otherRuns"` // the other ended runs that are kept, newest first
	Running []Process `json:"running"`   // the runs that are being recorded now
}

// Latest asks [Read] for the last run that ended.
const Latest = 0

// Read tells the story of a run, given a post-mortem folder or one that has it as its [Subfolder]. It writes nothing.
func Read(dir string, number int) (*Story, error) {
	dir, folders, err := locate(dir)
	if err != nil {
		return nil, err
	}
	story := &Story{Version: Version, Others: []Summary{}, Running: []Process{}}
	for _, folder := range folders {
		h, ours, err := folder.header()
		wanted := story.Run == nil && (number == Latest || number == folder.number)
		switch {
		case err != nil:
			return nil, err
		case !ours:
		case h.Version > Version && wanted:
			return nil, fmt.Errorf("%s was written in version %d of the post-mortem format, and this program reads up to version %d: use a newer nodehealth", folder.path, h.Version, Version)
		case h.Version > Version:
		case folder.inUse():
			story.Running = append(story.Running, Process{folder.number, h.Node, h.PID})
		default:
			if err := story.add(folder, h, wanted); err != nil {
				return nil, err
			}
		}
	}
	if story.Run == nil {
		return nil, story.explainAbsence(dir, number)
	}
	return story, nil
}

func (s *Story) add(folder runFolder, h header, wanted bool) error {
	run, err := readEnding(folder, h, mask)
	if err != nil {
		return err
	}
	if !wanted {
		s.Others = append(s.Others, run.Summary)
		return nil
	}
	s.Run = run
	return run.readRecords(folder)
}

func (s *Story) explainAbsence(dir string, number int) error {
	switch {
	case number != Latest:
		return fmt.Errorf("%s holds no ended run numbered %d", dir, number)
	case len(s.Running) > 0:
		return fmt.Errorf("no run in %s has ended yet: %s is still running as process %d", dir, s.Running[0].Node, s.Running[0].PID)
	default:
		return fmt.Errorf("%s is not a post-mortem folder, or no run got as far as recording: none of its folders has a valid %s", dir, headerFile)
	}
}

func locate(dir string) (string, []runFolder, error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil, fmt.Errorf("%s does not exist", dir)
	case err != nil:
		return "", nil, err
	case !info.IsDir():
		return "", nil, fmt.Errorf("%s is a file, not a post-mortem folder", dir)
	}
	if info, err := os.Stat(filepath.Join(dir, Subfolder)); err == nil && info.IsDir() {
		dir = filepath.Join(dir, Subfolder)
	}
	folders, err := listRuns(dir)
	if err != nil || len(folders) > 0 {
		return dir, folders, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return "", nil, fmt.Errorf("%s is empty: no run has been recorded there", dir)
	}
	if nodes, _ := fs.Glob(os.DirFS(dir), "*/"+Subfolder); len(nodes) > 0 {
		return "", nil, fmt.Errorf("%s holds a folder for each of its nodes: name one, such as %s", dir, filepath.Join(dir, filepath.Dir(nodes[0])))
	}
	return "", nil, fmt.Errorf("%s is not a post-mortem folder: it holds neither runs (%s) nor a %s folder", dir, runName(1), Subfolder)
}
