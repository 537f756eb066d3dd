package page_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/probes"
)

// turnstile holds each request for one route, once it is closed, until the test lets it through.
type turnstile struct {
	closed  atomic.Bool
	waiting atomic.Int32
	pass    chan struct{}
}

func showBehindTurnstile(t *testing.T, n *node.Node, route string) (tab, *turnstile) {
	gate, handlers := &turnstile{pass: make(chan struct{})}, n.Handlers(probes.GuardedByHost())
	p := open(t, node.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gate.closed.Load() && strings.HasSuffix(r.URL.Path, route) {
			gate.waiting.Add(1)
			select {
			case <-gate.pass:
			case <-r.Context().Done():
			}
		}
		handlers.ServeHTTP(w, r)
	}))+"/debug/health/")
	p.sees("#verdicts h2", "^Ready Live$")
	return p, gate
}

// close returns once a request waits.
func (g *turnstile) close(t *testing.T) {
	g.closed.Store(true)
	require.Eventually(t, func() bool { return g.waiting.Load() > 0 }, node.Patience, node.Poll)
}

func TestAnAnswerShowsItsAgeWithinThreeSeconds(t *testing.T) {
	t.Parallel()
	p, gate := showBehindTurnstile(t, node.Start(t, "node-1"), "/report")
	const colour = `getComputedStyle(document.querySelector('#verdicts h2')).color`
	evaluate[int64](p, `window.now = Date.now(), Date.now = () => now, 0`) // the page's time is the test's from here on
	gate.close(t)
	gate.pass <- struct{}{}
	require.Eventually(t, func() bool { return gate.waiting.Load() == 2 }, node.Patience, node.Poll)
	gate.pass <- struct{}{} // this one was asked for after time stopped
	require.Eventually(t, func() bool { return gate.waiting.Load() == 3 }, node.Patience, node.Poll)
	p.sees("#connection", "^$")
	green := evaluate[string](p, colour)

	evaluate[int64](p, `now += 2700`)
	p.sees("#connection", `^The node is slow to answer\. What you see is from .*, 3s ago\.`)
	p.sees("#updated", "^Last heard 3s ago$")
	assert.NotEqual(t, green, evaluate[string](p, colour))

	gate.pass <- struct{}{}
	require.Eventually(t, func() bool { return gate.waiting.Load() == 4 }, node.Patience, node.Poll)
	assert.Contains(t, p.text("#connection"), "slow to answer", "an answer that took so long is old when it comes")

	close(gate.pass)
	p.sees("#connection", "^$")
	assert.Equal(t, green, evaluate[string](p, colour))
}

func TestAnErrorComesWithTheReportThatShowsItsStatus(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	p, gate := showBehindTurnstile(t, n, "/report")
	p.press(`[data-key="open:stores"]`)
	p.press(`[data-key="open:stores/events"]`)
	gate.close(t)
	n.Break(errors.New("disk on fire"))
	gate.pass <- struct{}{}
	p.sees("#tree .errors", "Ongoing in probe .*disk on fire")
	assert.LessOrEqual(t, gate.waiting.Load(), int32(2), "it took no second report")
}

func TestErrorsThatDoNotComeHoldNoVerdictBack(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	p, gate := showBehindTurnstile(t, n, "/errors")
	gate.close(t)
	n.Break(errors.New("disk on fire"))
	p.sees("#verdicts h2", "^Not ready Live$")
	assert.Equal(t, int32(1), gate.waiting.Load())
}

// A browser allows six connections to a host. Frames share them as tabs do, and need no process each.
func TestAServersCauseShowsOnlyTheErrorsOfTheRouteThatItNames(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	api, err := n.AddRoutes("api", actors.Override(func(o *actors.Options) { o.FailureWindow = time.Hour }))
	require.NoError(t, err)
	serve := func(route string, outcome error) {
		_ = api.Do(t.Context(), route, func(*actors.Request) error { return outcome })
	}
	for range 3 {
		serve("/pay", errors.New("the till is shut"))
	}
	serve("/orders", errors.New("no such shelf"))
	p, _ := showBehindTurnstile(t, n, "/report")
	p.sees(`.cause[data-path="routes/api"]`, `/pay.*\.\s*the till is shut$`)
}

func TestSevenOpenPagesAllWork(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	mux := http.NewServeMux()
	mux.Handle("/debug/health/", n.Diagnostics(probes.GuardedByHost()))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html>"+strings.Repeat(`<iframe src="debug/health/"></iframe>`, 7))
	})
	p := open(t, node.Serve(t, mux))
	const allSay = `Array.from(frames).filter((page) => page.document.body.innerText.includes(%q)).length === 7`
	p.holds(fmt.Sprintf(allSay, "It can serve traffic"))
	n.Break(errors.New("disk on fire"))
	p.holds(fmt.Sprintf(allSay, "disk on fire"))
}
