package postmortem

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

const maxHeader = 16 << 10

// runFolder is a subfolder that is named like a run.
type runFolder struct {
	number int
	path   string
}

// listRuns returns the run folders, newest first.
func listRuns(dir string) (runs []runFolder, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		number, err := strconv.ParseInt(strings.TrimPrefix(entry.Name(), runPrefix), 10, 32)
		if err == nil && number >= 1 && entry.IsDir() && entry.Name() == runName(int(number)) {
			runs = append(runs, runFolder{int(number), filepath.Join(dir, entry.Name())})
		}
	}
	slices.SortFunc(runs, func(a, b runFolder) int { return b.number - a.number })
	return runs, err
}

// header reads the run's header. ours is false for a folder that is someone else's, or whose process died while making
// it.
func (f runFolder) header() (h header, ours bool, err error) {
	content, err := readAtMost(filepath.Join(f.path, headerFile), maxHeader)
	if err != nil {
		return header{}, false, err
	}
	// A newer version may have changed the later fields, but decoding reaches those only after Format and Version.
	whole := json.Unmarshal(content, &h) == nil
	return h, h.Format == formatName && (whole || h.Version > Version), nil
}

// inUse reports whether a process is recording there. It creates nothing, so a read-only copy can be read.
func (f runFolder) inUse() bool {
	lock := flock.New(filepath.Join(f.path, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// lock marks the run as being recorded. The operating system releases the lock when the process ends, however it ends.
// lock waits only while a reader is in [runFolder.inUse].
func (f runFolder) lock() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(f.path, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(fileMode))
	return lock, lock.Lock()
}

// claimRun makes the next run's folder. Mkdir is atomic, so two processes never get the same one.
func claimRun(dir string) (runFolder, error) {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return runFolder{}, err
	}
	runs, err := listRuns(dir)
	if err != nil {
		return runFolder{}, err
	}
	number := 1
	if len(runs) > 0 {
		number = runs[0].number + 1
	}
	for ; ; number++ {
		folder := runFolder{number, filepath.Join(dir, runName(number))}
		if err := os.Mkdir(folder.path, folderMode); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
	}
}

// tidy removes the ended runs past the newest few, and cuts the crash output of the others, which the Go runtime
// writes without a limit. It is best effort, and removes nothing that is not ours.
func tidy(dir string) {
	runs, _ := listRuns(dir)
	ended := 0
	for i, run := range runs {
		if run.inUse() {
			continue
		}
		_, ours, _ := run.header()
		switch {
		case !ours && i >= keptRuns: // a newer one may be in the making
			run.removeUnfinished()
		case !ours:
		case ended >= keptRuns:
			run.remove()
		default:
			ended++
			crash := filepath.Join(run.path, crashFile)
			if info, err := os.Lstat(crash); err == nil && info.Size() > maxCrash {
				_ = os.Truncate(crash, maxCrash)
			}
		}
	}
}

// remove takes the header last, so that what a kill leaves half removed is still known to be ours.
func (f runFolder) remove() {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.Name() != headerFile {
			_ = os.RemoveAll(filepath.Join(f.path, entry.Name()))
		}
	}
	_ = os.RemoveAll(f.path)
}

// removeUnfinished removes a folder if it holds only what is written before the header.
func (f runFolder) removeUnfinished() {
	for _, name := range []string{lockFile, memoryFile, memoryFile + tempSuffix, headerFile + tempSuffix} {
		_ = os.Remove(filepath.Join(f.path, name))
	}
	_ = os.Remove(f.path)
}
