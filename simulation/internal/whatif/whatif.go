// Package whatif plays the standard incidents under a model of a kubelet, for choosing thresholds.
package whatif

import (
	"context"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Never is the time of an event that did not happen.
const Never time.Duration = -1

// Kubelet is the configuration of the kubelet's readiness probe, and of its liveness probe.
type Kubelet struct {
	Period, Timeout  time.Duration
	FailureThreshold int
}

// Row is what one incident did to the node. Each time counts from the incident's start, or is [Never].
type Row struct {
	Incident  string
	Leaves    time.Duration // when the node leaves the load balancer, for failed readiness probes or a restart
	Restarted time.Duration // when the kubelet restarts the node, which ends the run
	Back      time.Duration // when the node is back in the load balancer, without a restart
}

// Table plays each incident on a node of its own. An incident begins just after one of the kubelet's
// probes, which is when the kubelet takes longest to notice it.
func Table(ctx context.Context, options actors.Options, kubelet Kubelet) (rows []Row, err error) {
	lengths, err := runLengths(options, kubelet)
	if err != nil {
		return nil, err
	}
	for i, incident := range incidents {
		row, err := play(ctx, options, kubelet, incident, lengths[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", incident.name, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// runLengths returns, for each incident, how long after its start the runtime, and then the kubelet, have surely acted.
func runLengths(options actors.Options, k Kubelet) (lengths []time.Duration, _ error) {
	if k.Period < time.Second || k.Timeout < time.Second || k.FailureThreshold < 1 {
		return nil, fmt.Errorf("a kubelet's period and timeout are at least 1s and its failure threshold at least 1, not %s, %s and %d",
			k.Period, k.Timeout, k.FailureThreshold)
	}
	// In seconds, since the options may be near the end of a Duration's range.
	seconds := 2*options.StallTimeout.Seconds() + options.SampleInterval.Seconds() + options.StoreDownAfter.Seconds() +
		(float64(k.FailureThreshold)+2)*max(k.Period, k.Timeout).Seconds()
	if seconds+latestTrial(options) > scenario.MaxTime.Seconds() {
		return nil, fmt.Errorf("with these thresholds a run would pass the limit of %s of simulated time", scenario.Format(scenario.MaxTime))
	}
	var total time.Duration
	for _, incident := range incidents {
		length := incident.length + time.Duration(seconds*float64(time.Second))
		if incident.trial {
			length += time.Duration(latestTrial(options) * float64(time.Second))
		}
		lengths, total = append(lengths, length), total+length
	}
	return lengths, checkWork(options, total)
}

// latestTrial returns the most seconds that any node waits before a trial restart, or zero if trials are off.
func latestTrial(options actors.Options) float64 {
	switch {
	case options.NoTrials:
		return 0
	case options.TrialAfter == 0:
		return 10 * options.StallTimeout.Seconds()
	default:
		return 2 * max(options.TrialAfter, options.StallTimeout).Seconds()
	}
}

// maxWork is how many ticks or samples the whole table may take. Each costs some microseconds.
const maxWork = 2_500_000

func checkWork(options actors.Options, total time.Duration) error {
	pace := scenario.Pace(options)
	if total/pace <= maxWork {
		return nil
	}
	what, remedy := "tick", "use a stallTimeout nearer to minutes, or a kubelet that acts sooner"
	if pace < options.Tick() {
		what, remedy = "sample", "raise sampleInterval"
	}
	return fmt.Errorf("the incidents take %s, and with a %s every %s that passes the limit of %d of them: %s",
		scenario.Format(total.Round(time.Second)), what, pace, maxWork, remedy)
}

func play(ctx context.Context, options actors.Options, k Kubelet, incident incident, length time.Duration) (Row, error) {
	session, err := runner.Open(scenario.Scenario{Options: options, Node: node}, runner.Config{})
	if err != nil {
		return Row{}, err
	}
	defer session.Close()
	start := k.Period
	steps := timed(0, appends(scenario.ResultOK))
	steps = append(steps, timed(start, incident.begin...)...)
	steps = append(steps, timed(start+incident.length, incident.end...)...)

	watch := watch{threshold: k.FailureThreshold, row: Row{Incident: incident.name, Leaves: Never, Restarted: Never, Back: Never}}
	for at := start + k.Period; at <= start+length && watch.row.Restarted == Never; {
		for ; len(steps) > 0 && steps[0].At < at; steps = steps[1:] {
			if err := session.Step(ctx, steps[0]); err != nil {
				return Row{}, err
			}
		}
		if err := session.AdvanceTo(ctx, at); err != nil {
			return Row{}, err
		}
		// The session is ahead of the kubelet only in a pause, when nothing answers.
		waited := session.Now() - at
		answered := waited < k.Timeout
		waited = min(waited, k.Timeout)
		watch.probed(at+waited-start, answered && session.Health.Ready(), answered && session.Health.Live())
		at += max(k.Period, waited)
	}
	return watch.row, session.World.Crash()
}

func timed(at time.Duration, steps ...scenario.Step) (out []scenario.Step) {
	for _, step := range steps {
		step.At = at
		out = append(out, step)
	}
	return out
}

// watch counts failed probes in a row, as a kubelet does.
type watch struct {
	threshold, unready, unlive int
	row                        Row
}

func (w *watch) probed(at time.Duration, ready, live bool) {
	w.unready, w.unlive = streak(w.unready, ready), streak(w.unlive, live)
	if w.unlive == w.threshold {
		w.row.Restarted = at
	}
	switch out := max(w.unready, w.unlive) >= w.threshold; {
	case out && w.row.Leaves == Never:
		w.row.Leaves = at
	case out:
		w.row.Back = Never
	case w.row.Leaves != Never && w.row.Back == Never:
		w.row.Back = at
	}
}

func streak(failures int, passed bool) int {
	if passed {
		return 0
	}
	return failures + 1
}
