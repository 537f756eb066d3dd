package diagnose

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// disks holds the two things that the runtime writes to a disk. Either may be nil.
type disks struct {
	folder      *postmortem.Recorder
	path        string // of the folder; absolute, so that a command that names it works from anywhere
	termination *postmortem.TerminationMessage

	reportIsStale atomic.Bool
	samples       uint64 // at the last look; the folder's goroutine owns it
}

func (d *disks) open(config Config) {
	if config.Folder != "" {
		d.path, _ = filepath.Abs(config.Folder) // without it, the diagnosis gives no command
		d.folder = postmortem.NewRecorder(postmortem.Config{
			Dir: config.Folder, Node: config.Node.ID(), Now: config.Node.Wall, Scrub: config.Node.Scrub, Recalled: config.Liveness.Recall,
			Outcome: func(err error) { config.DiskOutcome("post-mortem", err) }, WantReport: func() { d.wantReport(config) },
		})
	}
	if config.TerminationMessage != "" {
		d.termination = postmortem.NewTerminationMessage(config.TerminationMessage, func(err error) { config.DiskOutcome("termination message", err) })
	}
}

// wantReport asks for a report after a change or a sample, and does not wait for it.
func (d *disks) wantReport(config Config) {
	if samples := config.Node.Samples(); samples != d.samples {
		d.samples = samples
		d.reportIsStale.Store(true)
	}
	if d.reportIsStale.Load() {
		config.WantReport()
	}
}

func (d *disks) start() {
	if d.folder != nil {
		d.folder.Start()
	}
	if d.termination != nil {
		d.termination.Start()
	}
}

func (d *disks) stop() error {
	const format = "the health runtime is closed, but the disk of the %s does not answer"
	var errs []error
	if d.termination != nil && !d.termination.Stop() {
		errs = append(errs, fmt.Errorf(format, "termination message"))
	}
	if d.folder != nil && !d.folder.Stop() {
		errs = append(errs, fmt.Errorf(format, "post-mortem folder"))
	}
	return errors.Join(errs...)
}

func (d *disks) stand(standing postmortem.Standing, memory rules.Memory) {
	if d.folder != nil {
		d.folder.Remember(memory) // first, so that no run is found to have stalled and left no memory
		d.folder.Stand(standing)
	}
	if d.termination != nil {
		d.termination.Stand(standing)
	}
}
