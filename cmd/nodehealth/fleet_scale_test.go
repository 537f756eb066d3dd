package main

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/probes"
)

const fleetSize = 1000

// thousand gives each node a port of its own. Every tenth gets the odd handler.
func thousand(t testing.TB, usual, odd http.Handler) (urls []string) {
	for i := range fleetSize {
		handler := usual
		if i%10 == 0 {
			handler = odd
		}
		urls = append(urls, node.Serve(t, handler))
	}
	return urls
}

// replayed asks a node once, and returns a handler that repeats its answers. A live node would be starved by the
// thousand requests in its process, and would say so.
func replayed(t *testing.T, n *node.Node) http.Handler {
	var mu sync.Mutex
	answers, handlers := map[string]*httptest.ResponseRecorder{}, n.Handlers(probes.GuardedByHost())
	replay := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		answer := answers[r.RequestURI]
		if answer == nil {
			answer = httptest.NewRecorder()
			answers[r.RequestURI] = answer
			handlers.ServeHTTP(answer, r)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
	nodehealth(t, "fleet", node.Serve(t, replay))
	return replay
}

// No node answers until all have been asked. So with any limit on how many are asked at once, where hung nodes
// would cost a timeout for each batch, none answers at all.
func TestFleetAsksAThousandNodesAtOnce(t *testing.T) {
	up, down := node.Start(t, "up"), node.Start(t, "down")
	down.Break(errDiskOnFire)
	var asked atomic.Int32
	allAsked := make(chan struct{})
	held := func(n *node.Node) http.HandlerFunc {
		handlers := replayed(t, n)
		return func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) == fleetSize {
				close(allAsked)
			}
			select {
			case <-allAsked:
				handlers.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		}
	}
	got := nodehealth(t, "fleet", thousand(t, held(up), held(down))...)
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `^1000 nodes: 900 ready, 1000 live\n\nDiagnosis of down, and of 99 more like it\n  The store "events" .*\n  A restart will not help.\n.*\n\n`+
		`Causes\n  100 of 1000: stores/events lost_contact .* and 95 more\)\n`, got.stdout)
	assert.Equal(t, fleetSize, strings.Count(got.stdout, "\nhttp://"))
}

func TestFleetGivesUpOnEveryNodeThatHangs(t *testing.T) {
	got := exactly(t.Context(), append([]string{"fleet", "--timeout", "500ms"}, thousand(t, hang, hang)...)...)
	assert.Equal(t, 1, got.code)
	assert.Equal(t, fleetSize, strings.Count(got.stdout, "unreachable  timed out after 500ms\n"))
}

// BenchmarkFleet reports how many timeouts it takes to ask 1,000 nodes of which 100 hang.
func BenchmarkFleet(b *testing.B) {
	const timeout = 2 * time.Second
	urls := thousand(b, node.Start(b, "up").Handlers(probes.GuardedByHost()), hang)
	for b.Loop() {
		got := exactly(b.Context(), append([]string{"fleet", "--timeout", timeout.String()}, urls...)...)
		require.Contains(b, got.stdout, "900 ready, 900 live, 100 unreachable")
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(timeout), "timeouts/op")
}
