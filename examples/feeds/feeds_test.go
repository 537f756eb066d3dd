//go:build unix

package main

import (
	"context"
	"database/sql"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // the service logs each error, and the drills cause many
	os.Exit(m.Run())
}

// sitesBlamed matches each reason that failed calls bring. On a slow machine the calls may also be seen waiting.
const sitesBlamed = `secondaryStores/sites.*(fail|errors)`

func news(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "news") }

// heldLock returns a mutex that stays locked until the test ends.
func heldLock(t *testing.T) *sync.Mutex {
	var mu sync.Mutex
	mu.Lock()
	context.AfterFunc(t.Context(), mu.Unlock)
	return &mu
}

var breakages = map[string]func(*testing.T, *postgresd.Server){
	"nothing: it fetches and shows a feed": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, nil)
		n.follow(1, news)
		drill.Eventually(t, func(c *assert.CollectT) {
			_, body := n.ask(http.MethodGet, "/feeds/1")
			require.Equal(c, "news", body)
		})
		n.await("/feeds/2", http.StatusNotFound)
		n.awaitUp("jobs")
		n.awaitUp("stores")
	},
	"another client locks the table": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, nil)
		n.follow(workers, news)
		migration, err := sql.Open("postgres", n.database.URL+"&application_name=migration")
		require.NoError(t, err)
		defer migration.Close()
		tx, err := migration.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = tx.Exec("lock table feeds")
		require.NoError(t, err)

		n.awaitLog(`stores/feeds.*calls_waiting.*a lock on feeds.*application migration`)
		n.staysLive()
		require.NoError(t, tx.Rollback())
		n.awaitUp("liveness")
	},
	"a route never closes its rows": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, func(n *node, router chi.Router) {
			router.Get("/unread", func(http.ResponseWriter, *http.Request) { _, _ = n.app.db.QueryContext(t.Context(), "select 1") })
		})
		n.keepAsking(http.MethodGet, "/unread")
		n.await("/livez", http.StatusServiceUnavailable)
		n.awaitLog(`liveness.*stalled.*neither read nor closed the rows`)
	},
	"one route answers 500, beside one that works": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, nil)
		require.NoError(t, n.database.Try("alter table feeds add owner text not null"))
		n.keepAsking(http.MethodPost, "/feeds?url=http://127.0.0.1:1")
		for range 3 {
			n.keepAsking(http.MethodGet, "/feeds/1")
		}
		n.awaitLog(`routes/api.*mostly_failing.*100% of the recent requests to \\"POST /feeds`)
		n.await("/readyz", http.StatusOK)
	},
	"every request to a route times out": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, func(_ *node, router chi.Router) {
			router.Get("/export/{format}", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		})
		for range 3 {
			n.keepAsking(http.MethodGet, "/export/opml")
		}
		n.awaitLog(`routes/api.*mostly_failing.*GET /export/\{format\}`)
		n.await("/livez", http.StatusOK)
	},
	"a route deadlocks behind the timeout": func(t *testing.T, postgres *postgresd.Server) {
		stars := heldLock(t)
		n := startNode(t, postgres, func(_ *node, router chi.Router) {
			router.Put("/feeds/{id}/star", func(http.ResponseWriter, *http.Request) {
				stars.Lock()
				defer stars.Unlock()
			})
		})
		n.keepAsking(http.MethodPut, "/feeds/1/star")
		n.await("/livez", http.StatusServiceUnavailable)
		n.awaitLog(`PUT /feeds/\{id\}/star.* a mutex at feeds_test.go:\d+`)
	},
	"one site of many answers 503": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, nil)
		for range 3 {
			n.follow(1, news)
		}
		var refusals atomic.Int32
		n.follow(1, func(w http.ResponseWriter, _ *http.Request) {
			refusals.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		drill.Eventually(t, func(c *assert.CollectT) { require.Greater(c, refusals.Load(), int32(10)) })
		require.NotRegexp(t, sitesBlamed, n.logged(t))
		n.awaitUp("secondaryStores")
	},
	"uploads that it passes on are too large": func(t *testing.T, postgres *postgresd.Server) {
		archive := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
		defer archive.Close()
		n := startNode(t, postgres, func(n *node, router chi.Router) {
			router.Post("/import", func(w http.ResponseWriter, r *http.Request) {
				response, err := n.app.client.Post(archive.URL, "text/xml", http.MaxBytesReader(w, r.Body, 1))
				if err != nil {
					w.WriteHeader(http.StatusRequestEntityTooLarge)
					return
				}
				response.Body.Close()
			})
		})
		for range 5 {
			response, err := http.Post(n.url+"/import", "text/xml", strings.NewReader("<opml/>"))
			require.NoError(t, err)
			response.Body.Close()
			require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
		}
		n.staysLive()
		require.NotRegexp(t, sitesBlamed, n.logged(t))
	},
	"every worker waits for a site that hangs": func(t *testing.T, postgres *postgresd.Server) {
		n := startNode(t, postgres, nil)
		n.follow(workers, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		n.awaitLog(`secondaryStores/sites.*calls_waiting`)
		n.staysLive()
	},
	"the workers deadlock": func(t *testing.T, postgres *postgresd.Server) {
		n, index := startNode(t, postgres, nil), heldLock(t)
		// With no history at all, the scheduler might be the lock's holder, and the restart would be only a trial.
		n.follow(workers, news)
		n.staysLive()
		for range workers {
			require.NoError(t, n.app.pool.submit(t.Context(), func() {
				index.Lock()
				defer index.Unlock()
			}))
		}
		n.await("/livez", http.StatusServiceUnavailable)
		n.awaitLog(`liveness.*stalled.*workers`)
	},
}

func TestDrillTheServiceBrokenInEachWay(t *testing.T) {
	postgres := postgresd.New(t)
	tests := map[string]func(*testing.T){}
	for name, breakage := range breakages {
		tests[name] = func(t *testing.T) { breakage(t, postgres) }
		if strings.Contains(name, "deadlock") { // the goroutines of the other nodes would be taken for its causes
			tests[name] = func(t *testing.T) { testkit.Alone(t, func(t *testing.T) { breakage(t, postgres) }) }
		}
	}
	for name, outage := range outages {
		tests[name] = func(t *testing.T) {
			own := postgresd.New(t)
			n := startNode(t, own, nil)
			n.follow(workers, news)
			end := outage(t, own)
			n.await("/readyz", http.StatusServiceUnavailable)
			n.staysLive()
			end()
			n.await("/readyz", http.StatusOK)
		}
	}
	drill.Together(t, len(tests), tests)
}

// outages each begin one, and return what ends it.
var outages = map[string]func(*testing.T, *postgresd.Server) (end func()){
	"the database is killed": func(_ *testing.T, s *postgresd.Server) func() {
		s.Kill()
		return s.Start
	},
	"the database is frozen": func(t *testing.T, s *postgresd.Server) func() {
		s.Pause()
		resume := sync.OnceFunc(s.Resume)
		t.Cleanup(resume) // or else the service could not shut down after a failure
		return resume
	},
	"the database turns read-only": func(t *testing.T, s *postgresd.Server) func() {
		set := func(value string) {
			require.NoError(t, s.Try("alter system set default_transaction_read_only = "+value))
			require.NoError(t, s.Try("select pg_reload_conf()"))
		}
		set("on")
		return func() { set("off") }
	},
}
