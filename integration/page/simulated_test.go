package page_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
	"github.com/nodehealth/nodehealth/simulation"
)

// simulated is a node with the default options, on simulated time. It calls its store, "events", once a second.
//
// A simulation runs on the test's goroutine alone. So the page is served the answers that the latest look recorded.
type simulated struct {
	*actors.NodeHealth
	t       *testing.T
	sim     *simulation.Simulation
	outage  error
	amend   func(*messages.Report)            // or nil
	answers atomic.Pointer[map[string][]byte] // by route
	page    tab
}

var errRefused = errors.New("dial tcp 10.0.3.7:5432: connection refused")

// simulate returns a node that is not started yet.
func simulate(t *testing.T) *simulated {
	t.Parallel()
	browser(t)
	s := &simulated{t: t, sim: simulation.New(1)}
	s.NodeHealth = must(actors.New("node-1", actors.WithClock(s.sim.Clock()), actors.WithLogger(slog.New(slog.DiscardHandler))))(t)
	t.Cleanup(func() {
		_ = s.Close() // it names the work that a test has left stuck
		assert.NoError(t, s.sim.Close())
	})
	events := must(s.AddStore("events", func(context.Context) error { return s.outage }))(t)
	s.sim.Every(time.Second, func() { events.Operation("append").Record(s.outage) })
	return s
}

func (s *simulated) runFor(length time.Duration) {
	s.Start()
	s.SetState(messages.Running)
	s.sim.Advance(length)
}

// failFor makes the store refuse its calls and probes for some time.
func (s *simulated) failFor(length time.Duration) {
	s.outage = errRefused
	s.sim.Advance(length)
	s.outage = nil
}

func (s *simulated) record() {
	report := must(s.Health(s.t.Context()))(s.t)
	if s.amend != nil {
		s.amend(report)
	}
	s.answers.Store(&map[string][]byte{
		"report":  must(json.Marshal(report))(s.t),
		"history": must(json.Marshal(wire.History{Changes: s.History(), Moves: append([]messages.Move{}, s.Moves()...)}))(s.t),
		"errors":  must(json.Marshal(wire.Errors{Components: s.Errors()}))(s.t),
	})
}

// look shows the node as it is now, to a reader whose clock is two hours ahead of UTC. It also checks that the page
// can be read without the manual.
func (s *simulated) look() tab {
	s.t.Helper()
	s.record()
	if s.page.ctx == nil {
		s.page = open(s.t, "about:blank")
		must(chromedp.Call(s.page.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Etc/GMT-2"}))(s.t)
		s.page.do(chromedp.Navigate(node.Serve(s.t, s.handler()) + "/debug/health/"))
	} else {
		s.page.do(chromedp.Reload())
	}
	s.page.sees("#timeline .changes", "Start|Not ready|DEGRADED|DOWN")
	s.page.isPlain()
	return s.page
}

func (s *simulated) handler() http.Handler {
	files := must(probes.Diagnostics(s.NodeHealth, probes.GuardedByHost()))(s.t)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer, isRecorded := (*s.answers.Load())[path.Base(r.URL.Path)]; isRecorded {
			_, _ = w.Write(answer)
		} else {
			files.ServeHTTP(w, r)
		}
	})
}

// isPlain wants no markup of a sentence, no time in UTC, no option and no word of our own. Codes are left out.
func (p tab) isPlain() {
	p.t.Helper()
	text := evaluate[string](p, `{
		const copy = document.querySelector('main').cloneNode(true);
		copy.querySelectorAll('code, svg, .error, .excerpt').forEach((e) => e.remove());
		copy.querySelectorAll('*').forEach((e) => e.append(' '));
		copy.textContent;
	}`)
	require.NotRegexp(p.t, "[`\"]|\\d\\dT\\d\\d|undefined|NaN|Invalid Date|\\[object|"+
		`(?i)\b(inside|unclear|trials?|held|findings?|kernel|put off|checkpoints?|stall ?timeout|failure ?window)\b`, text)
}
