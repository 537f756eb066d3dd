package actors

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/messages"
)

// WithPostMortem records the run in a folder, from Start to Close, so that "nodehealth postmortem" and the
// next run's report can tell how it ended. The folder is made if need be. A disk that is full, read-only or
// hung changes no verdict, and the report says that recording has stopped.
//
// It sends the Go runtime's crash output there too, in place of any earlier [runtime/debug.SetCrashOutput].
// With an empty dir, and in a simulation, it does nothing.
func WithPostMortem(dir string) Option { return Option{func(s *settings) { s.postMortemDir = dir }} }

// WithTerminationMessage keeps the cause of a stall or a fatal error, as one sentence, in the file that
// Kubernetes reads when the container has ended: by default /dev/termination-log. The file is empty while
// nothing is wrong. With an empty path, and in a simulation, it does nothing.
func WithTerminationMessage(path string) Option {
	return Option{func(s *settings) { s.terminationPath = path }}
}

// postMortem is what the runtime writes to disks. Either part may be nil.
type postMortem struct {
	recorder    *postmortem.Recorder
	termination *postmortem.TerminationMessage

	reportIsStale atomic.Bool
	samples       uint64 // at the last look, on the recorder's goroutine
}

func (p *postMortem) open(h *NodeHealth, chosen settings) {
	if chosen.postMortemDir != "" {
		p.recorder = postmortem.NewRecorder(postmortem.Config{
			Dir: chosen.postMortemDir, Node: h.id, Now: h.wall, Scrub: func(s string) string { return h.shelf.Scrub(s) },
			Outcome: h.diskOutcome("post-mortem"), WantReport: func() { p.wantReport(h) },
		})
	}
	if chosen.terminationPath != "" {
		p.termination = postmortem.NewTerminationMessage(chosen.terminationPath, h.diskOutcome("termination message"))
	}
}

// diskOutcome keeps a disk's failures in the node's error history, and so in the log.
func (h *NodeHealth) diskOutcome(operation string) func(error) {
	return func(err error) {
		if err == nil {
			h.node.cell.errors.Clear(operation)
		} else {
			h.node.cell.storeError(err, operation, false)
		}
	}
}

// wantReport starts a round after a change or a sample, and does not wait for it.
func (p *postMortem) wantReport(h *NodeHealth) {
	if samples := h.samples.Load(); samples != p.samples {
		p.samples = samples
		p.reportIsStale.Store(true)
	}
	if p.reportIsStale.Load() {
		h.joinRound()
	}
}

func (p *postMortem) start() {
	if p.recorder != nil {
		p.recorder.Start()
	}
	if p.termination != nil {
		p.termination.Start()
	}
}

func (p *postMortem) stop() error {
	const format = "the health runtime is closed, but the disk of the %s does not answer"
	var errs []error
	if p.termination != nil && !p.termination.Stop() {
		errs = append(errs, fmt.Errorf(format, "termination message"))
	}
	if p.recorder != nil && !p.recorder.Stop() {
		errs = append(errs, fmt.Errorf(format, "post-mortem folder"))
	}
	return errors.Join(errs...)
}

func (p *postMortem) stand(standing postmortem.Standing) {
	if p.recorder != nil {
		p.recorder.Stand(standing)
	}
	if p.termination != nil {
		p.termination.Stand(standing)
	}
}

// errorHistory puts a supervisor's errors from earlier runs before this run's, as far as there is room.
func (c *cell) errorHistory() messages.ErrorHistory {
	history := c.errors.History()
	if earlier := c.earlierErrors(); len(earlier) > 0 {
		room := min(c.errors.Capacity()-len(history.Errors), len(earlier))
		history.Errors = append(slices.Clone(earlier[len(earlier)-room:]), history.Errors...)
	}
	return history
}

func (c *cell) earlierErrors() []messages.ErrorEntry {
	if q := c.health.inquest; q != nil && q.recorder != nil {
		return q.recorder.EarlierErrors(c.path)
	}
	return nil
}
