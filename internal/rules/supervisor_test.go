package rules_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// supervised drives the rule with words: an event, or a length of time to let pass.
type supervised struct {
	*rules.Supervisor
	now time.Duration
}

func (s *supervised) do(t *testing.T, word string) {
	fail := func(f rules.ErrorMarks) func() {
		return func() { s.RunBegan(s.now); s.RunFailed(s.now, f) }
	}
	event, ok := map[string]func(){
		"begin":        func() { s.RunBegan(s.now) },
		"discover":     func() { s.Entered(messages.PhaseDiscover) },
		"create":       func() { s.Entered(messages.PhaseCreate) },
		"end":          func() { s.RunSucceeded(s.now) },
		"endBadly":     func() { s.RunFailed(s.now, rules.ErrorMarks{Stream: true}) },
		"ok":           func() { s.RunBegan(s.now); s.RunSucceeded(s.now) },
		"cancelled":    func() { s.RunBegan(s.now); s.RunEnded(s.now) },
		"error":        fail(rules.ErrorMarks{}),
		"stream":       fail(rules.ErrorMarks{Stream: true}),
		"operator":     fail(rules.ErrorMarks{NeedsOperator: true}),
		"taskOK":       s.TaskSucceeded,
		"taskError":    func() { s.TaskFailed(s.now, rules.ErrorMarks{}) },
		"taskOperator": func() { s.TaskFailed(s.now, rules.ErrorMarks{NeedsOperator: true}) },
		"progress":     func() { s.Progress(s.now) },
		"suspend":      s.Suspend,
		"resume":       func() { s.Resume(s.now) },
		"stop":         s.Stop,
		"running":      func() { s.SetNode(s.now, true, false) },
		"standby":      func() { s.SetNode(s.now, true, true) },
	}[word]
	if ok {
		event()
		return
	}
	passed, err := time.ParseDuration(word)
	require.NoError(t, err)
	s.now += passed
}

func (s *supervised) String() string {
	verdict, details := s.Verdict(s.now), s.Details(s.now)
	line := fmt.Sprint(details.State, " ", verdict.Status, " ", verdict.Reason, " ", details.Recovery)
	if details.NeedsOperator {
		line += " needsOperator"
	}
	return strings.Join(strings.Fields(line), " ")
}

func TestSupervisorTranscripts(t *testing.T) {
	type limits = rules.SupervisorLimits
	for name, c := range map[string]struct {
		limits     limits
		transcript string
	}{
		"phases show until the first clean run": {transcript: `
			running            > WAITING_TO_RUN UP
			begin              > CONNECTING_TO_STREAM UP
			discover           > DISCOVERING_INITIAL_TASKS UP
			create             > CREATING_TASKS UP
			endBadly           > CREATING_TASKS DEGRADED retrying
			begin              > CONNECTING_TO_STREAM DEGRADED retrying
			end begin discover > RUNNING UP`},
		"the newest error names the state": {transcript: `
			stream error       > CONNECTING_TO_STREAM DEGRADED retrying
			stream             > UNABLE_TO_CONNECT_TO_STREAM DOWN runs_failing 0 of 3
			error              > UNHEALTHY DOWN runs_failing 0 of 3
			begin discover endBadly > LOST_CONTACT_WITH_STREAM DOWN runs_failing 0 of 3
			ok ok              > LOST_CONTACT_WITH_STREAM DOWN runs_failing 2 of 3
			stream ok ok       > LOST_CONTACT_WITH_STREAM DOWN runs_failing 2 of 3
			ok                 > RUNNING UP`},
		"a cancelled run neither breaks nor extends a streak": {transcript: `
			ok error error cancelled > RUNNING DEGRADED retrying
			error ok ok cancelled    > UNHEALTHY DOWN runs_failing 2 of 3`},
		"failures must span unhealthyFor": {limits{UnhealthyFor: 10 * time.Second}, `
			ok error error error 9s error > RUNNING DEGRADED retrying
			1s                            > RUNNING DEGRADED retrying
			error                         > UNHEALTHY DOWN runs_failing 0 of 3
			ok ok ok taskError taskError taskError > RUNNING UP
			10s taskError                 > UNHEALTHY DOWN tasks_failing 0 of 2`},
		"an operator is needed until recovery or resume": {limits{UnhealthyFor: time.Hour}, `
			ok operator    > UNHEALTHY DOWN runs_failing 0 of 3 needsOperator
			stream ok      > LOST_CONTACT_WITH_STREAM DOWN runs_failing 1 of 3 needsOperator
			ok ok          > RUNNING UP
			taskOperator   > UNHEALTHY DOWN tasks_failing 0 of 2 needsOperator
			suspend resume > CONNECTING_TO_STREAM UP`},
		"tasks are weighed against progress": {transcript: `
			ok taskError taskError progress taskError taskError > RUNNING UP
			ok taskError        > UNHEALTHY DOWN tasks_failing 0 of 2
			ok ok ok taskOK     > UNHEALTHY DOWN tasks_failing 1 of 2
			taskError progress  > UNHEALTHY DOWN tasks_failing 1 of 2
			progress            > RUNNING UP`},
		"overdue": {transcript: `
			ok 59s begin 59s end 59s progress 59s > RUNNING UP
			taskOK resume 1s    > UNHEALTHY DOWN run_overdue
			begin 59s discover  > RUNNING UP
			1s                  > UNHEALTHY DOWN run_overdue
			suspend 1h resume 59s > CONNECTING_TO_STREAM UP`},
		"before the first run only an active node's time counts": {limits{StartDelay: time.Minute}, `
			1h running 30s progress standby 1h running 89s > WAITING_TO_RUN UP
			1s               > UNHEALTHY DOWN run_overdue
			ok standby 1m    > UNHEALTHY DOWN run_overdue`},
		"the first run ends the start delay": {limits{StartDelay: time.Hour}, `
			running ok 1m > UNHEALTHY DOWN run_overdue`},
		"nothing counts while it is suspended or stopped": {transcript: `
			stream begin suspend discover end operator taskOperator 1h > SUSPENDED UP
			resume stream stream > CONNECTING_TO_STREAM DEGRADED retrying
			resume stream        > UNABLE_TO_CONNECT_TO_STREAM DOWN runs_failing 0 of 3
			stop suspend resume ok 1h > SHUTTING_DOWN UP 0 of 3`},
		"required": {limits{Required: true}, `
			running error     > CONNECTING_TO_STREAM DOWN never_ran
			standby           > CONNECTING_TO_STREAM DEGRADED retrying
			running suspend   > SUSPENDED DOWN never_ran
			resume ok suspend resume > CONNECTING_TO_STREAM UP`},
	} {
		t.Run(name, func(t *testing.T) {
			l := c.limits
			l.UnhealthyAfter, l.HealthyAfter, l.TaskUnhealthyAfter, l.TaskHealthyAfter, l.RunTimeout = 3, 3, 3, 2, time.Minute
			s := &supervised{Supervisor: rules.NewSupervisor(l)}
			for line := range strings.Lines(strings.TrimSpace(c.transcript)) {
				events, want, _ := strings.Cut(line, ">")
				for word := range strings.FieldsSeq(events) {
					s.do(t, word)
				}
				require.Equal(t, strings.TrimSpace(want), s.String(), "after %s", strings.TrimSpace(events))
			}
		})
	}
}

func TestSupervisorDeadlineDoesNotOverflow(t *testing.T) {
	s := rules.NewSupervisor(rules.SupervisorLimits{RunTimeout: math.MaxInt64, StartDelay: math.MaxInt64})
	s.SetNode(time.Hour, true, false)
	assert.EqualValues(t, math.MaxInt64, s.Deadline(time.Hour))
}

type supervisedOutcome struct {
	at               time.Duration
	failed, operator bool
}

// trippedByHindsight keeps no state. It looks back for a cause, as far as the latest recovery.
func trippedByHindsight(past []supervisedOutcome, unhealthyAfter, healthyAfter int, span time.Duration) bool {
	for end := len(past); end > 0; end-- {
		last, start := past[end-1], end-1
		for start > 0 && past[start-1].failed == last.failed {
			start--
		}
		switch {
		case !last.failed && end-start >= healthyAfter:
			return false
		case last.operator, last.failed && end-start >= unhealthyAfter && last.at-past[start].at >= span:
			return true
		}
	}
	return false
}

// Both ways: it is never down without a cause, so a passing error wakes nobody, and always down with one.
func TestSupervisorIsDownExactlyWhenItsHistorySaysSo(t *testing.T) {
	words := strings.Fields(`ok ok ok ok ok error stream stream operator cancelled taskOK taskOK taskError taskError
		taskError progress suspend resume resume resume 1s 1s 2s 5s`)
	reached := map[messages.Reason]bool{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := rules.SupervisorLimits{
			UnhealthyAfter: 1 + random.IntN(4), HealthyAfter: 1 + random.IntN(4),
			TaskUnhealthyAfter: 1 + random.IntN(4), TaskHealthyAfter: 1 + random.IntN(4),
			UnhealthyFor: time.Duration(random.IntN(3)) * time.Second, RunTimeout: time.Duration(1+random.IntN(10)) * time.Second,
		}
		s := &supervised{Supervisor: rules.NewSupervisor(l)}
		s.do(t, "running")
		var runs, tasks []supervisedOutcome
		var lastSign time.Duration
		suspended := false
		for step := range 100 {
			word := words[random.IntN(len(words))]
			before, deadline := s.Verdict(s.now), s.Deadline(s.now)
			s.do(t, word)
			switch {
			case '0' <= word[0] && word[0] <= '9':
				require.Equal(t, s.now >= deadline, before != s.Verdict(s.now), "seed %d: time changes it at the deadline only", seed)
			case word == "resume" && suspended:
				runs, tasks, lastSign, suspended = nil, nil, s.now, false
			case suspended || word == "suspend":
				suspended = true
			case slices.Contains([]string{"ok", "error", "stream", "operator"}, word):
				runs, lastSign = append(runs, supervisedOutcome{s.now, word != "ok", word == "operator"}), s.now
			case word == "cancelled":
				lastSign = s.now
			case word == "progress":
				tasks, lastSign = append(tasks, supervisedOutcome{at: s.now}), s.now
			case strings.HasPrefix(word, "task"):
				tasks = append(tasks, supervisedOutcome{at: s.now, failed: word == "taskError"})
			}

			var want messages.Reason
			switch {
			case suspended:
			case s.now-lastSign >= l.RunTimeout:
				want = messages.ReasonRunOverdue
			case trippedByHindsight(runs, l.UnhealthyAfter, l.HealthyAfter, l.UnhealthyFor):
				want = messages.ReasonRunsFailing
			case trippedByHindsight(tasks, l.TaskUnhealthyAfter, l.TaskHealthyAfter, l.UnhealthyFor):
				want = messages.ReasonTasksFailing
			case len(runs) > 0 && runs[len(runs)-1].failed:
				want = messages.ReasonRetrying
			}
			got := s.Verdict(s.now)
			require.Equal(t, want, got.Reason, "seed %d, step %d", seed, step)
			require.Equal(t, want != "" && want != messages.ReasonRetrying, s.Details(s.now).Blocked, "seed %d, step %d", seed, step)
			reached[want] = true
		}
	}
	assert.Len(t, reached, 5)
}
