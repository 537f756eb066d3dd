package postmortem

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// heartbeatEvery is how often a run that has no news says that it is alive, give or take a flush.
const heartbeatEvery = 600 * time.Millisecond

// disk is the part of a Recorder that touches the disk, and so may block.
type disk struct {
	config    Config
	startedAt time.Time
	folder    runFolder    // zero until one is claimed
	lock      *flock.Flock // nil unless the folder is ready for records
	written   status
	memory    rules.Memory // as written
	writtenAt time.Time    // on the real clock, because Config.Now may be a mock
	sync      func(path string)
}

// begin comes before any other use of the disk.
func (d *disk) begin() {
	d.startedAt = d.config.Now().UTC()
	if dir, err := filepath.Abs(d.config.Dir); err == nil { // the host may change its working directory
		d.config.Dir = dir
	}
}

// write writes a batch, and empties each of its lists that was written. It tries every list even if another fails, and
// starts with the gravest.
func (d *disk) write(b *batch, previous *messages.PreviousRun, last bool) error {
	if err := d.open(previous, b.memory); err != nil {
		return err
	}
	inTrouble := b.standing.Trouble != "" || d.written.Trouble != ""
	grave := inTrouble && (b.standing != d.written.Standing || len(b.Evidence) > 0 || !slices.Equal(b.memory, d.memory))
	err := cmp.Or(
		d.writeMemory(b.memory),
		d.writeStatus(status{Standing: b.standing, Closed: last, Lost: b.lost}),
		drain(d.folder.path, evidenceJournal, &b.Evidence),
		drain(d.folder.path, changesJournal, &b.Changes),
		drain(d.folder.path, errorsJournal, &b.Errors),
		d.writeReport(b),
	)
	if grave { // after the writes, which a slow sync would keep from surviving a kill
		d.syncGrave()
	}
	gone := errors.Is(err, fs.ErrNotExist)
	if gone { // if someone clears the folder out, recording goes on as a new run
		d.folder = runFolder{}
	}
	if last || gone {
		_ = d.lock.Close()
		d.lock = nil
	}
	return err
}

// syncGrave makes the record of a stall or a fatal error survive a crash of the machine. Nothing else is synced,
// since that would slow the host's own writes down.
func (d *disk) syncGrave() {
	for _, name := range []string{statusJournal.file, evidenceJournal.file, memoryFile, headerFile, ".", ".."} {
		d.sync(filepath.Join(d.folder.path, name))
	}
}

func drain[T any](dir string, kind journalKind, records *[]T) error {
	err := appendTo(dir, kind, *records...)
	if err == nil {
		*records = nil
	}
	return err
}

func (d *disk) writeMemory(memory rules.Memory) error {
	if slices.Equal(memory, d.memory) {
		return nil
	}
	err := d.folder.writeMemory(memory)
	if err == nil {
		d.memory = memory
	}
	return err
}

func (d *disk) writeStatus(s status) error {
	if s == d.written && time.Since(d.writtenAt) < heartbeatEvery {
		return nil
	}
	stamped := s
	stamped.At = d.config.Now().UTC()
	err := appendTo(d.folder.path, statusJournal, stamped)
	if err == nil {
		d.written, d.writtenAt = s, time.Now()
	}
	return err
}

func (d *disk) writeReport(b *batch) error {
	if b.report == nil {
		return nil
	}
	encoded, err := encodeReport(b.report)
	if err == nil {
		err = appendTo(d.folder.path, reportJournal, encoded)
	}
	if err == nil {
		b.report = nil
	}
	return err
}

// open makes the run's folder ready. It can be tried again after a failure at any step.
func (d *disk) open(previous *messages.PreviousRun, memory rules.Memory) error {
	if d.lock != nil {
		return nil
	}
	tidy(d.config.Dir) // first, since it may be what makes room
	if _, err := os.Stat(d.folder.path); errors.Is(err, fs.ErrNotExist) {
		folder, err := claimRun(d.config.Dir)
		if err != nil {
			return err
		}
		d.folder = folder
	}
	lock, err := d.folder.lock()
	if err != nil {
		return err
	}
	h := header{Format: formatName, Version: Version, Node: d.config.Node, PID: os.Getpid(), Module: string(evidence.MainModule()), StartedAt: d.startedAt}
	if previous != nil {
		h.RestartsBefore = previous.Restarts
	}
	// The memory comes before the header, which makes this the run that the next one recalls.
	err = d.folder.writeMemory(memory)
	if err == nil {
		err = replaceJSON(filepath.Join(d.folder.path, headerFile), h)
	}
	if err == nil {
		err = d.catchCrashes()
	}
	if err != nil {
		_ = lock.Close()
		return err
	}
	d.lock, d.written, d.memory = lock, status{}, memory
	return nil
}

// crashOutput is the Go runtime's one file for crashes. The recorder that opened its folder last owns it.
var crashOutput struct {
	sync.Mutex
	owner *disk
}

func (d *disk) catchCrashes() error {
	file, err := os.OpenFile(filepath.Join(d.folder.path, crashFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return err
	}
	defer file.Close()
	crashOutput.Lock()
	defer crashOutput.Unlock()
	crashOutput.owner = d
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

// releaseCrashes lets go of the crash output, unless the caller is panicking. A panic runs a deferred Close before
// the Go runtime prints it, and that crash is the one to record.
func (d *disk) releaseCrashes() {
	crashOutput.Lock()
	defer crashOutput.Unlock()
	if crashOutput.owner == d && !evidence.Here().Panicking() {
		crashOutput.owner = nil
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // it fails only to copy a file
	}
}
