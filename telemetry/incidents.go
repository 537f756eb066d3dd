package telemetry

import (
	"cmp"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxOpenIncidents = 256 // a stall or a fatal gets one regardless
	maxEvents        = 64  // of an incident, not counting the one that ends it
	maxMessage       = 512 // bytes of an event's sentence

	// An episode takes no more incidents when it has this many, or has been quiet for this long.
	// Otherwise one component that stays degraded for a week would draw all else into its trace.
	maxEpisodeIncidents = 512
	episodeQuiet        = 10 * time.Minute
)

// How an incident's span ended.
const (
	endedRecovered   = "recovered"
	endedRemoved     = "removed"
	endedInterrupted = "interrupted" // by a stall or a fatal
	endedClosed      = "closed"
)

// incidents are the components that have left UP and not returned.
type incidents struct {
	open    map[string]*incident // by path
	episode *episode             // the latest
	ending  diagnosed            // while the node is not live
}

// episode is a run of incidents that overlap. It is one trace, under its first incident's span.
type episode struct {
	root        trace.SpanContext
	open, total int
	lastChange  time.Time
}

type incident struct {
	episode *episode
	span    trace.Span // nil from an interruption until the next change
	start   time.Time  // of that span
	last    time.Time  // of the latest change
	worst   messages.Change
	changes int

	diagnosed diagnosed
}

func (all *incidents) record(tracer trace.Tracer, node string, change messages.Change, outcomeIfUp string) {
	over := change.Status == messages.Up || change.Status == ""
	in := all.open[change.Path]
	if in == nil {
		leftUp := change.From == messages.Up && !over && len(all.open) < maxOpenIncidents
		if !leftUp && !mayEndProcess(change) {
			return
		}
		in = all.begin(change)
	}
	if in.span == nil {
		_, in.span = tracer.Start(under(in.episode.root), "nodehealth.incident", trace.WithTimestamp(in.start),
			trace.WithAttributes(keyNode.String(node), keyComponent.String(change.Path)))
		if !in.episode.root.IsValid() {
			in.episode.root = in.span.SpanContext()
		}
	}
	if mayEndProcess(change) {
		in.diagnosed = all.ending
	}
	in.add(change, over)
	if !over {
		return
	}
	delete(all.open, change.Path)
	in.episode.open--
	if change.Status == messages.Up {
		in.end(change.At, outcomeIfUp)
	} else {
		in.end(change.At, endedRemoved)
	}
}

func (all *incidents) begin(change messages.Change) *incident {
	e := all.episode
	if e == nil || e.open == 0 || e.total >= maxEpisodeIncidents || change.At.Sub(e.lastChange) >= episodeQuiet {
		e = &episode{}
		all.episode = e
	}
	e.open++
	e.total++
	if all.open == nil {
		all.open = map[string]*incident{}
	}
	in := &incident{episode: e, start: change.At, worst: change}
	all.open[change.Path] = in
	return in
}

// interrupt ends the span of every open incident, because a span that is still open dies with the process. If the
// process lives on, each incident continues in a further span of the same trace.
func (all *incidents) interrupt(at time.Time) {
	for _, in := range all.open {
		in.end(at, endedInterrupted)
	}
}

// endAll ends each incident at the latest change of any, since a recorder has no clock.
func (all *incidents) endAll() {
	open := all.open
	*all = incidents{}
	var latest time.Time
	for _, in := range open {
		latest = notBefore(in.last, latest)
	}
	for _, in := range open {
		in.end(latest, endedClosed)
	}
}

func (in *incident) add(change messages.Change, over bool) {
	in.last, in.episode.lastChange = change.At, change.At
	if !over && (change.Status.WorseThan(in.worst.Status) || mayEndProcess(change)) {
		in.worst = change
	}
	if !over && !mayEndProcess(change) {
		in.changes++
		if in.changes > maxEvents {
			return
		}
	}
	attributes := append(verdictAttributes(change.Verdict),
		keyFrom.String(string(change.From)), keyReady.Bool(change.Ready), keyLive.Bool(change.Live))
	if change.Message != "" {
		attributes = append(attributes, keyMessage.String(text.Cut(change.Message, maxMessage)))
	}
	name := cmp.Or(string(change.Reason), string(change.Status), endedRemoved)
	in.span.AddEvent(name, trace.WithTimestamp(change.At), trace.WithAttributes(attributes...))
}

func (in *incident) end(at time.Time, outcome string) {
	span, start, omitted := in.span, in.start, in.changes-maxEvents
	if span == nil {
		return
	}
	in.span, in.start, in.changes = nil, at, 0
	if d := in.diagnosed; d.gravity > 0 {
		span.SetAttributes(keySummary.String(d.Summary), keyRestartHelps.String(string(d.RestartHelps)), keyNextStep.String(d.NextStep))
	}
	span.SetAttributes(append(verdictAttributes(in.worst.Verdict), keyOutcome.String(outcome))...)
	if omitted > 0 {
		span.SetAttributes(keyOmitted.Int(omitted))
	}
	if in.worst.Status == messages.Down && !planned(in.worst) {
		span.SetStatus(codes.Error, string(in.worst.Reason))
	}
	end(span, start, at)
}

// Diagnosis puts a new diagnosis on the spans of the open incidents, and of the incidents that a stall or a fatal error
// is about to open. cause is the change that led to the diagnosis.
func (r *Recorder) Diagnosis(cause messages.Change, diagnosis messages.Diagnosis) {
	told := diagnosed{diagnosis, gravityOf(cause)}
	r.incidents.ending = diagnosed{}
	if !cause.Live {
		r.incidents.ending = told
	}
	for path, in := range r.incidents.open {
		// An incident keeps the diagnosis of its worst moment, and not that of its recovery.
		if told.gravity > in.diagnosed.gravity || told.gravity == in.diagnosed.gravity && path == cause.Path {
			in.diagnosed = told
		}
	}
}

// diagnosed is a diagnosis, and how bad the node's state was then. The zero value is none.
type diagnosed struct {
	messages.Diagnosis
	gravity int
}

func gravityOf(cause messages.Change) int {
	switch {
	case !cause.Live:
		return 4
	case !cause.Ready:
		return 3
	case cause.Status == messages.Down:
		return 2
	default:
		return 1
	}
}
