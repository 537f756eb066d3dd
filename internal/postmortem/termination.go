package postmortem

import (
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/background"
	"github.com/nodehealth/nodehealth/internal/text"
)

// maxTerminationMessage is as much as a kubelet reads.
const maxTerminationMessage = 4096

// TerminationMessage keeps a file saying why the process would have ended if it ended now. It has a goroutine of its
// own, since its disk is not the post-mortem folder's.
type TerminationMessage struct {
	path    string
	outcome func(error)
	loop    *background.Loop
	wanted  atomic.Pointer[string]

	// These belong to the loop.
	written *string
	failing bool
}

// NewTerminationMessage returns a stopped writer, and does not touch the disk. outcome is called as [Config.Outcome]
// is.
func NewTerminationMessage(path string, outcome func(error)) *TerminationMessage {
	t := &TerminationMessage{path: path, outcome: outcome}
	t.wanted.Store(new(string))
	t.loop = background.NewLoop(time.Second, t.write) // the period is for trying again
	return t
}

// Start starts writing, and empties a message that an earlier run has left.
func (t *TerminationMessage) Start() { t.loop.Start() }

// Stop writes what is left, and reports whether the disk answered in time.
func (t *TerminationMessage) Stop() bool { return t.loop.Stop(patience) }

// Stand sets the message to the standing's diagnosis, or empties it. It never blocks.
func (t *TerminationMessage) Stand(standing Standing) {
	message := ""
	if standing.Trouble != "" {
		message = text.Cut(text.Printable(string(standing.Trouble)+": "+standing.explained()), maxTerminationMessage)
	}
	if message != *t.wanted.Load() {
		t.wanted.Store(&message)
		t.loop.Wake()
	}
}

func (s Standing) explained() string {
	switch {
	case s.Diagnosis.Summary == "":
		return s.Cause
	case s.Error != "":
		return s.Diagnosis.String() + " The error: " + s.Error
	default:
		return s.Diagnosis.String()
	}
}

func (t *TerminationMessage) write(bool) {
	message := t.wanted.Load()
	if message == t.written {
		return
	}
	err := overwrite(t.path, *message)
	if err == nil {
		t.written = message
	}
	if failing := err != nil; failing != t.failing {
		t.failing = failing
		t.outcome(err)
	}
}

// overwrite writes in place, because Kubernetes mounts the file itself and a rename over it would fail. It cuts
// the file after the write, not before, so that a kill in between does not leave it empty.
func overwrite(path, message string) error {
	flags := os.O_WRONLY
	if message != "" {
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(path, flags, fileMode)
	if message == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(message)
	if err == nil {
		err = file.Truncate(int64(len(message)))
	}
	return errors.Join(err, file.Close())
}
