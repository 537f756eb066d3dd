package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Store judges a store by the host's calls and by its probes.
type Store struct {
	DownAfter, FailureWindow, SampleInterval time.Duration

	// Unprobed says that the store has no probe. The store is then UP before its first call, and its failures are
	// forgotten after FailureWindow.
	Unprobed bool
	// HangAfter is how long a call may be under way before the store is DEGRADED. If it is zero, slow calls degrade the
	// store only when the store confirms that they wait within it.
	HangAfter time.Duration

	answered    bool
	lastSuccess time.Time
	succeededAt time.Duration
	failing     moment // the first failure since the last success
	failingWall time.Time
	troubleWall time.Time // the first failure of the latest trouble
	backAt      time.Time // the first success after the latest failure
	outageEnded moment    // the first success after the latest failed probe
	failures    window
	outages     Outages
	hosts       hosts
	silence     silence

	run        failedRun    // the failed calls in a row, over all operations
	operations []*operation // the operations that have failed or are required, sorted by name
	recheck    moment       // a failed call that no probe or success has followed
	proven     bool         // a call has succeeded since the last sample

	underWay []time.Duration      // when calls that do not return were first seen
	server   waitgraph.ServerWait // the store's own explanation of those calls

	failedProbes int // the failed probes in a row; a probe for a checkpoint counts twice

	probe          moment
	probeWall      time.Time
	probeOvertaken bool // a success came after the probe's start
}

func (s *Store) find(name string) (index int, found bool) {
	return slices.BinarySearchFunc(s.operations, name, func(o *operation, name string) int { return strings.Compare(o.name, name) })
}

func (s *Store) operation(name string) *operation {
	i, found := s.find(name)
	if !found {
		s.operations = slices.Insert(s.operations, i, &operation{name: name})
	}
	return s.operations[i]
}

// Require makes the store DOWN while one operation keeps failing, even if other operations work.
func (s *Store) Require(operation string) { s.operation(operation).required = true }

// CallSucceeded records one or more successful calls of an operation.
func (s *Store) CallSucceeded(now Stamp, operation string) {
	s.succeeded(now)
	s.proven = true
	s.run.end()
	s.silence.endForCalls()
	if i, found := s.find(operation); found {
		s.operations[i].succeed()
	}
}

// CallExcused notes a failed call that a pause may have caused. The failure does not count against the store. It still
// shows the wait graph that the calling work is retrying, and is not stuck.
func (s *Store) CallExcused(now time.Duration, operation string, caller uint64) {
	s.operation(operation).note(waitgraph.CallError{Goroutine: caller, At: now, Operation: operation})
}

// CallFailed records a failed call.
func (s *Store) CallFailed(now Stamp, operation string, caller uint64) {
	s.recordFailure(now.At, now.Wall)
	s.failedAt(now)
	s.run.fail(now.At)
	s.recheck.keepWhile(true, now.At)
	o := s.operation(operation)
	o.note(waitgraph.CallError{Goroutine: caller, At: now.At, Operation: operation})
	o.failed = at(now.At)
	if o.required {
		o.run.fail(now.At)
	}
}

// CallDoubted records an error that may be the caller's fault or the store's.
func (s *Store) CallDoubted(now time.Duration, operation string, caller uint64) {
	o := s.operation(operation)
	o.note(waitgraph.CallError{Goroutine: caller, At: now, Operation: operation, Doubtful: true})
	o.doubted, o.doubts = at(now), o.doubts+1
}

// CallsUnderWay takes the times at which the open calls were first seen. If no call is open, the store's explanation of
// the calls is out of date and is dropped.
func (s *Store) CallsUnderWay(seen []time.Duration) {
	s.underWay = seen
	if len(seen) == 0 {
		s.server = waitgraph.ServerWait{}
	}
}

func (s *Store) hanging() moment {
	if s.HangAfter == 0 || len(s.underWay) == 0 {
		return moment{}
	}
	return at(slices.Min(s.underWay))
}

// Lapse ends the trouble of a store that has no probe, once its last failure is FailureWindow old. If the host has
// stopped calling the store, nothing else would end the trouble.
func (s *Store) Lapse(now time.Duration) {
	if !s.Unprobed || s.failures.latest().within(now, s.FailureWindow) {
		return
	}
	s.failing, s.failingWall, s.recheck = moment{}, time.Time{}, moment{}
	s.run.end()
	for _, o := range s.operations {
		o.run.end()
	}
}

// ServerSaid takes the store's own explanation of the calls that do not return.
func (s *Store) ServerSaid(wait waitgraph.ServerWait) {
	if len(s.underWay) > 0 {
		s.server = wait
		s.silence.confirmed = s.silence.confirmed || wait.Kind == messages.FindingOutside
	}
}

// ProbeStarted records a probe's start.
func (s *Store) ProbeStarted(now Stamp) {
	s.probe, s.probeWall, s.probeOvertaken = at(now.At), now.Wall, false
}

// ProbeSucceeded records a probe's success, dated at its end.
func (s *Store) ProbeSucceeded(now Stamp) {
	s.succeeded(now)
	s.probe = moment{}
	s.silence.probes, s.silence.probePassed = moment{}, true
	s.run.probeSucceeded(now.At, s.DownAfter, s.SampleInterval)
	for _, o := range s.operations {
		o.run.probeSucceeded(now.At, s.DownAfter, s.SampleInterval)
	}
}

// ProbeFailed records a failed or abandoned probe, dated at its start.
func (s *Store) ProbeFailed(now time.Duration, atCheckpoint bool) {
	s.recordFailure(now, s.probeWall)
	s.hosts.probes.add(now, s.FailureWindow)
	s.failedProbes++
	if atCheckpoint {
		s.failedProbes++
	}
	s.run.probeFailed()
	s.silence.endForCalls()
	for _, o := range s.operations {
		o.run.probeFailed()
	}
	if !s.probeOvertaken {
		s.failedAt(Stamp{At: s.probe.at, Wall: s.probeWall})
	}
	s.probe = moment{}
}

// ProbeDropped forgets a probe whose outcome says nothing of the store.
func (s *Store) ProbeDropped() { s.probe = moment{} }

// Outages returns the longest outages that the store has recovered from.
func (s *Store) Outages() Outages { return s.outages }

func (s *Store) succeeded(now Stamp) {
	if s.failing.set && s.answered && !s.Unprobed { // with no probe, the idle time until the next call would count as outage
		s.outages.note(now.At - s.failing.at)
	}
	if s.failing.set || s.backAt.IsZero() {
		s.backAt = now.Wall
	}
	if s.failedProbes > 0 {
		s.outageEnded = at(now.At)
	}
	s.answered, s.lastSuccess, s.succeededAt, s.probeOvertaken = true, now.Wall, now.At, true
	s.failing, s.failingWall, s.recheck, s.failedProbes = moment{}, time.Time{}, moment{}, 0
}

func (s *Store) recordFailure(now time.Duration, began time.Time) {
	// Calls that fail again soon after a probe has ended their run are the same trouble.
	if !s.failing.set && !s.run.first.set && !s.run.ended.within(now, goodStretch) && !s.failures.latest().within(now, s.FailureWindow) {
		s.troubleWall = began
	}
	s.proven, s.backAt = false, time.Time{}
	s.failures.add(now, s.FailureWindow)
}

func (s *Store) failedAt(date Stamp) {
	if !s.failing.set || date.At < s.failing.at {
		s.failing, s.failingWall = at(date.At), date.Wall
	}
}

// troubleEnded is when the latest trouble ended, or zero. A passing probe vouches for the calls that failed together
// with the probe. Any other operation that has failed must succeed itself.
func (s *Store) troubleEnded(now time.Duration) time.Time {
	stillFails := func(o *operation) bool {
		recent := o.failed.within(now, s.FailureWindow) || o.failed.set && s.run.first.set
		return recent && (!s.outageEnded.set || o.failed.at > s.outageEnded.at)
	}
	if s.troubleWall.IsZero() || s.failing.set || slices.ContainsFunc(s.operations, stillFails) || len(s.doubtful(now)) > 0 {
		return time.Time{}
	}
	if s.backAt.IsZero() { // a probe that began before the last success has failed since
		return s.lastSuccess
	}
	return s.backAt
}

// Sampled notes a sample, and reports whether the store must be probed. A store whose real calls succeed needs no
// probe.
func (s *Store) Sampled() (probe bool) {
	probe, s.proven = !s.proven, false
	// A failing required operation always needs a probe. Other operations prove nothing about it, and an unready node
	// may not call it at all.
	return probe || slices.ContainsFunc(s.operations, func(o *operation) bool { return o.run.first.set })
}

// TakeRecheck reports whether a failed call now needs a probe. It returns true once for each such call. Without the
// probe, one failure on a quiet store would age into an outage.
func (s *Store) TakeRecheck(now time.Duration) bool {
	due := s.recheck.aged(now, s.DownAfter/3)
	if due {
		s.recheck = moment{}
	}
	return due
}

// Answered reports whether the store has ever answered.
func (s *Store) Answered() bool { return s.answered }

// Failing reports whether a failure has come since the last success.
func (s *Store) Failing() bool { return s.failing.set }

// Unreachable reports whether a probe has failed since the last success.
func (s *Store) Unreachable() bool { return s.failing.set && s.failedProbes > 0 }

// Failure gives when the store began to fail, or else when its trouble ended.
func (s *Store) Failure(now time.Duration) Period {
	return Period{Began: s.failingWall, Ended: s.troubleEnded(now)}
}

// Facts returns what work that waits on the store must know, or nil if there is nothing.
func (s *Store) Facts(name, path string, dependency bool) *waitgraph.Store {
	facts := waitgraph.Store{Name: name, Path: path, Dependency: dependency, Failing: s.failedProbes >= 2, UnderWay: s.underWay, Server: s.server}
	for _, o := range s.operations {
		facts.Errors = append(facts.Errors, o.errors...)
	}
	if !facts.Failing && len(facts.Errors) == 0 && len(facts.UnderWay) == 0 {
		return nil
	}
	return new(facts)
}

func (s *Store) operationsWhere(matches func(*operation) bool) (names []string) {
	for _, o := range s.operations {
		if matches(o) {
			names = append(names, o.name)
		}
	}
	return names
}

func (s *Store) doubtful(now time.Duration) []string {
	return s.operationsWhere(func(o *operation) bool { return o.doubts >= doubtsInARow && o.doubted.within(now, s.FailureWindow) })
}

// AwayUntil returns the time until which the store's trouble explains work that waits on the store, unless something
// changes. It returns Never while the trouble goes on.
func (s *Store) AwayUntil(now time.Duration) (until time.Duration) {
	if !s.answered && !s.Unprobed || s.failing.set || s.run.spans(s.DownAfter) || s.server.Kind == messages.FindingOutside ||
		s.probe.aged(now, s.SampleInterval) || s.hanging().aged(now, s.HangAfter) {
		return Never
	}
	for _, o := range s.operations {
		if o.run.spans(s.DownAfter) {
			return Never
		} else if o.failed.set {
			until = max(until, later(o.failed.at, s.FailureWindow))
		}
	}
	return until
}

// StoreState is the state of one store, as a node compares it with its peers.
type StoreState struct {
	Path                  string
	Down, Away            bool
	SucceededAt, FailedAt time.Duration // zero if that has never happened
}

// Latest returns when the store last succeeded and last failed. A time is zero if that has never happened.
func (s *Store) Latest() (succeeded, failed time.Duration) {
	return s.succeededAt, s.failures.latest().at
}

// Clone returns a copy whose verdict and details can be read while the original changes.
func (s *Store) Clone() *Store {
	clone := *s
	clone.hosts = s.hosts.clone()
	clone.failures.buckets, clone.operations = slices.Clone(s.failures.buckets), make([]*operation, len(s.operations))
	for i, o := range s.operations {
		clone.operations[i] = new(*o)
	}
	return &clone
}

// verdictOfOne judges the store as a single server, so that every failure counts against it.
func (s *Store) verdictOfOne(now time.Duration) messages.Verdict {
	failingRequired, doubtful := s.operationsWhere(func(o *operation) bool { return o.run.spans(s.DownAfter) }), s.doubtful(now)
	switch {
	case !s.answered && !s.Unprobed:
		return down(messages.ReasonNeverConnected, "It has never answered.")
	case s.failing.aged(now, s.DownAfter) && !s.Unprobed:
		return down(messages.ReasonLostContact, "It does not answer.")
	case len(failingRequired) > 0:
		return down(messages.ReasonOperationFailing, "Every call of the required operation %s fails.", namesInWords(failingRequired))
	case s.run.spans(s.DownAfter):
		return down(messages.ReasonCallsFailing, "Every call to it fails.")
	case s.server.Kind == messages.FindingOutside:
		return degraded(messages.ReasonCallsWaiting, "Calls do not return, and the server confirms that %s.", s.server.Fact)
	case s.hanging().aged(now, s.HangAfter):
		return degraded(messages.ReasonCallsWaiting, "A call does not return.")
	case s.failing.set:
		return degraded(messages.ReasonRecentFailures, "A call or a probe failed, and none has succeeded since.")
	case s.failures.latest().within(now, s.FailureWindow) && s.troubleEnded(now).IsZero():
		return degraded(messages.ReasonRecentFailures, "It answers, but some calls have failed and not succeeded since.")
	case s.failures.latest().within(now, s.FailureWindow):
		return degraded(messages.ReasonRecentFailures, "It answers again. This warning clears %s after the last failure.", lengthInWords(s.FailureWindow))
	case len(doubtful) > 0:
		return degraded(messages.ReasonOperationErrors, "The operation %s returns only errors. The caller or the server may be at fault.", namesInWords(doubtful))
	case s.probe.aged(now, s.SampleInterval):
		return degraded(messages.ReasonSlowProbe, "Its probe is slow, and has not returned yet.")
	default:
		return up
	}
}

// Deadline returns when the verdict can change without any event, or when a recheck is due.
func (s *Store) Deadline(now time.Duration) time.Duration {
	doubtLapses := Never
	for _, o := range s.operations {
		doubtLapses = min(doubtLapses, o.doubted.due(now, s.FailureWindow))
	}
	return min(
		doubtLapses,
		s.hanging().due(now, s.HangAfter),
		s.failing.due(now, s.DownAfter),
		s.failures.latest().due(now, s.FailureWindow),
		s.probe.due(now, s.SampleInterval),
		s.recheck.due(now, s.DownAfter/3),
	)
}

// Details describes the store. The caller adds the last error and the counts of calls.
func (s *Store) Details(now time.Duration) messages.StoreDetails {
	failing := s.operationsWhere(func(o *operation) bool { return o.failed.within(now, s.FailureWindow) })
	return messages.StoreDetails{
		LastSuccess:        s.lastSuccess,
		FailingSince:       s.failingWall,
		Dependency:         s.HangAfter > 0,
		TroubleSince:       s.troubleWall,
		TroubleEnded:       s.troubleEnded(now),
		Failures:           s.failures.count(now, s.FailureWindow),
		FailingOperations:  append([]string{}, failing...),
		DoubtfulOperations: s.doubtful(now),
		ServerWait:         s.server.Fact,
		Unconfirmed:        s.unconfirmed(now),
		FailureShare:       s.failureShare(now),
		FailingHosts:       s.failingHosts(now),
	}
}
