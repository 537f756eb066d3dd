package stall

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Absence measures work that has stopped coming. Such work has no goroutine to follow, so only its stores can excuse
// it. The cell's mutex guards an Absence. Its methods may be called on nil, which stands for work that is not critical.
type Absence struct {
	work   waitgraph.Work
	source *Source
	meter  *Meter
}

// NewAbsence adds the stall to a cell. The sentence of evidence is the work's title followed by state,
// as in "the job billing" and "has been overdue". If the work has a doubt, it fails liveness only as a trial.
//
// By default the work waits on every store, since nothing shows which store brings the work.
func (b *Board) NewAbsence(cell component.Cell, settings component.Settings, kind messages.StallKind, work waitgraph.Work, state string) *Absence {
	source := b.NewSource(cell, settings.Options, settings.Waits.Or(component.EveryStore))
	source.Unlisted = true
	describe := func(age string) (string, *evidence.Suspects) { return work.Title + " " + state + " for " + age, nil }
	return &Absence{work, source, b.NewMeter(cell, settings.Options, Metered{Kind: kind, Name: settings.Name, Source: source, Describe: describe})}
}

// Tune implements [component.Tunable].
func (a *Absence) Tune(now time.Duration, options rules.Options) {
	if a != nil {
		a.source.Tune(options)
		a.meter.Tune(now, options)
	}
}

// Track takes the time since which the work has not come, or Never.
func (a *Absence) Track(now, since time.Duration) {
	if a != nil {
		a.source.TrackOne(now, a.work, since)
		a.meter.Track(now)
	}
}

// Holds reports whether the stall held at the last call of Track.
func (a *Absence) Holds() bool { return a != nil && a.meter.Holds() }
