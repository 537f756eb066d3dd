package httpwatch_test

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// stallTimeout leaves time for a look at the stacks, which among these many runtimes can take over a second on a busy machine.
const stallTimeout = 3 * time.Second

// rig is a running node with a watched mux. All that waits in it ends with the test.
type rig struct {
	*actors.NodeHealth
	t      *testing.T
	ctx    context.Context
	mux    *http.ServeMux
	server *httptest.Server
	lock   sync.Mutex // held until the test ends
	work   sync.WaitGroup
}

func newRig(t *testing.T) *rig {
	options := actors.DefaultOptions()
	options.StallTimeout, options.FailureWindow, options.StoreDownAfter, options.NoTrials = stallTimeout, stallTimeout*4/3, 200*time.Millisecond, true
	return newRigWith(t, options)
}

// newRigAtDefaults is for simulated time.
func newRigAtDefaults(t *testing.T) *rig { return newRigWith(t, actors.DefaultOptions()) }

func newRigWith(t *testing.T, options actors.Options) *rig {
	health, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	health.Start()
	health.SetState(messages.Running)
	r := &rig{NodeHealth: health, t: t, ctx: t.Context(), mux: http.NewServeMux()}
	r.lock.Lock()
	context.AfterFunc(r.ctx, r.lock.Unlock)
	t.Cleanup(func() {
		r.work.Wait()
		assert.NoError(t, health.Close())
	})
	return r
}

func (r *rig) serve(handler http.Handler, options ...httpwatch.Option) {
	watched, err := httpwatch.Handler(r.NodeHealth, "api", handler, options...)
	require.NoError(r.t, err)
	r.server = r.start(watched)
}

func (r *rig) start(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	r.t.Cleanup(server.Close)
	return server
}

func (r *rig) deadlock(http.ResponseWriter, *http.Request) {
	r.lock.Lock()
	defer r.lock.Unlock()
}

func (r *rig) hang(http.ResponseWriter, *http.Request) { <-r.ctx.Done() }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// fetch returns the status, or zero.
func fetch(ctx context.Context, client *http.Client, method, url string) int {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return 0
	}
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (r *rig) get(path string) int {
	return fetch(r.ctx, r.server.Client(), http.MethodGet, r.server.URL+path)
}

// getAndLeave gives up once the handler has been reached.
func (r *rig) getAndLeave(path string) {
	ctx, leave := context.WithCancel(r.ctx)
	defer leave()
	r.work.Go(func() { fetch(ctx, r.server.Client(), http.MethodGet, r.server.URL+path) })
	r.eventually(func() bool { return r.routes().InFlight > 0 }, "the request arrives")
}

func (r *rig) report() *messages.Report {
	report, err := r.Health(context.Background())
	require.NoError(r.t, err)
	return report
}

func (r *rig) routes() *messages.RoutesDetails {
	return r.report().Find("routes/api").Details.(*messages.RoutesDetails)
}

func (r *rig) eventually(holds func() bool, what string) {
	r.t.Helper()
	require.Eventually(r.t, holds, 30*time.Second, 10*time.Millisecond, what)
}

func (r *rig) reaches(path string, reason messages.Reason) {
	r.t.Helper()
	r.eventually(func() bool { return r.report().Find(path).Reason == reason }, path+" becomes "+string(reason))
}

func (r *rig) stays(holds func() bool) {
	r.t.Helper()
	testkit.Stays(r.t, holds, 2*stallTimeout, 20*time.Millisecond, "the verdict holds")
}

func (r *rig) staysUp() {
	r.t.Helper()
	r.stays(func() bool { return r.report().Status == messages.Up })
}

// stalls returns the sentence of the evidence.
func (r *rig) stalls() (summary string) {
	r.t.Helper()
	r.eventually(func() bool {
		for _, evidence := range r.report().Evidence {
			if evidence.Trigger == messages.ReasonStalled {
				summary = evidence.Summary
			}
		}
		return summary != "" && !r.Live()
	}, "a stall, with evidence")
	return summary
}

// sideBySide gives each case a rig, in a process of its own.
func sideBySide(t *testing.T, cases map[string]func(*rig)) {
	testkit.EachAlone(t, cases, func(t *testing.T, play func(*rig)) { play(newRig(t)) })
}
