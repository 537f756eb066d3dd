package httpwatch_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

func (r *rig) dial(request string) {
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	require.NoError(r.t, err)
	context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	_, err = io.WriteString(conn, request)
	require.NoError(r.t, err)
}

// queue has more requests take turns than get through within the stall timeout. The last is of another route.
func (r *rig) queue(take, release func(), callersLeave bool) {
	const many = 30
	takeTurn := func(http.ResponseWriter, *http.Request) {
		take()
		defer release()
		if r.ctx.Err() == nil {
			time.Sleep(stallTimeout / 10)
		}
	}
	r.mux.HandleFunc("/busy", takeTurn)
	r.mux.HandleFunc("/rare", takeTurn)
	watched, err := httpwatch.Handler(r.NodeHealth, "api", r.mux)
	require.NoError(r.t, err)
	ctx, leave := context.WithCancel(r.ctx)
	defer leave()
	if callersLeave {
		leave()
	}
	request := func(path string) {
		r.work.Go(func() {
			watched.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
		})
	}
	for range many {
		request("/busy")
	}
	r.eventually(func() bool { d := r.routes(); return d.InFlight+int64(d.Routes["/busy"].Requests) == many }, "they arrive")
	request("/rare")
	r.stays(r.Live)
}

type middleware struct{ http.ResponseWriter }

func (m middleware) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func TestWhatStallsARoute(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*rig){
		"a lock, while other routes work and wait": func(r *rig) {
			r.mux.HandleFunc("POST /orders/{id}", r.deadlock)
			r.mux.HandleFunc("/ok", status(http.StatusOK))
			r.mux.HandleFunc("/upload", func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(io.Discard, request.Body) })
			r.serve(r.mux)
			r.dial("POST /upload HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n")
			began := time.Now()
			r.dial("POST /orders/42 HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}")
			for ; r.Live() && time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
				r.get("/ok")
			}
			assert.Regexp(r.t, `POST /orders/\{id\}" .* at rig_test.go:\d+, waiting on a mutex`, r.stalls())
			assert.Greater(r.t, time.Since(began), stallTimeout)
			routes := r.routes().Routes
			assert.Equal(r.t, []messages.Status{messages.Down, messages.Up}, []messages.Status{routes["POST /orders/{id}"].Status, routes["/ok"].Status})
		},
		"a lock in a stream": func(r *rig) {
			r.mux.HandleFunc("/events", func(w http.ResponseWriter, request *http.Request) { w.(http.Flusher).Flush(); r.deadlock(w, request) })
			r.serve(r.mux)
			r.work.Go(func() { r.get("/events") })
			assert.Contains(r.t, r.stalls(), "/events")
		},
		"a channel, once the caller has left": func(r *rig) {
			r.mux.HandleFunc("/poll", r.hang)
			r.serve(http.AllowQuerySemicolons(r.mux), httpwatch.RoutesOf(r.mux))
			r.getAndLeave("/poll")
			assert.Regexp(r.t, `/poll" .* waiting on a channel receive`, r.stalls())
		},
		"not the network, though the caller has left": func(r *rig) {
			silent := r.start(http.HandlerFunc(r.hang))
			r.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				fetch(r.ctx, silent.Client(), http.MethodGet, silent.URL)
			}))
			r.getAndLeave("/")
			r.reaches("liveness", messages.ReasonUnclear)
			r.stays(r.Live)
		},
		"not a lock that a request on the network holds": func(r *rig) {
			silent := r.start(http.HandlerFunc(r.hang))
			var cache sync.Mutex
			refresh := func(http.ResponseWriter, *http.Request) {
				cache.Lock()
				defer cache.Unlock()
				fetch(r.ctx, silent.Client(), http.MethodGet, silent.URL)
			}
			r.mux.HandleFunc("/a", refresh)
			r.mux.HandleFunc("/b", refresh)
			r.serve(r.mux)
			r.work.Go(func() { r.get("/a") })
			r.work.Go(func() { r.get("/b") })
			r.reaches("liveness", messages.ReasonUnclear)
			r.stays(r.Live)
		},
		"not a lock that another route holds in a call to a dependency": func(r *rig) {
			var cache sync.Mutex
			call, held := r.payments(r.hang), make(chan struct{})
			r.mux.HandleFunc("/refresh", func(http.ResponseWriter, *http.Request) { cache.Lock(); defer cache.Unlock(); close(held); call() })
			r.mux.HandleFunc("/read", func(http.ResponseWriter, *http.Request) { <-held; cache.Lock(); defer cache.Unlock() })
			r.serve(r.mux)
			r.work.Go(func() { r.get("/refresh") })
			<-held
			r.work.Go(func() { r.get("/read") })
			r.reaches("liveness", messages.ReasonUnclear)
			r.stays(r.Live)
		},
		"a lock, though a slow client of its route comes later": func(r *rig) {
			r.mux.HandleFunc("/orders", func(w http.ResponseWriter, request *http.Request) {
				_, _ = io.Copy(io.Discard, request.Body)
				r.deadlock(w, request)
			})
			r.serve(r.mux)
			r.work.Go(func() { r.get("/orders") })
			r.reaches("routes/api", messages.ReasonStuck)
			r.dial("POST /orders HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n")
			r.stalls()
		},
		"a lock in a mux within a mux": func(r *rig) {
			inner := http.NewServeMux()
			inner.HandleFunc("GET /v1/orders/{id}", r.deadlock)
			r.mux.Handle("/v1/", inner)
			r.serve(r.mux)
			r.work.Go(func() { r.get("/v1/orders/7") })
			assert.Contains(r.t, r.stalls(), "GET /v1/orders/{id}")
		},
		"not a lock that lets a long queue through, whoever is in it": func(r *rig) {
			var turn sync.Mutex
			r.queue(turn.Lock, turn.Unlock, false)
		},
		"not such a lock once the callers have left": func(r *rig) {
			var turn sync.Mutex
			r.queue(turn.Lock, turn.Unlock, true)
		},
		"not a semaphore that lets a long queue through": func(r *rig) {
			turn := make(chan struct{}, 1)
			r.queue(func() { turn <- struct{}{} }, func() { <-turn }, true)
		},
		"not a stream behind middleware that only unwraps": func(r *rig) {
			watched, err := httpwatch.Handler(r.NodeHealth, "api", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				assert.NoError(r.t, http.NewResponseController(w).Flush())
				r.hang(w, request)
			}))
			require.NoError(r.t, err)
			r.server = r.start(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { watched.ServeHTTP(middleware{w}, request) }))
			r.getAndLeave("/")
			r.staysUp()
		},
		"not a route that the host can do without": func(r *rig) {
			r.serve(http.HandlerFunc(r.deadlock), httpwatch.RouteOptions(actors.NotCritical()))
			r.work.Go(func() { r.get("/") })
			r.reaches("routes/api", messages.ReasonStuck)
			r.stays(r.Live)
		},
		"nothing that is long on purpose": func(r *rig) {
			r.mux.HandleFunc("/poll", r.hang)
			r.mux.HandleFunc("/events", func(w http.ResponseWriter, request *http.Request) {
				assert.NoError(r.t, http.NewResponseController(w).Flush())
				r.hang(w, request)
			})
			r.mux.HandleFunc("/socket", func(w http.ResponseWriter, request *http.Request) {
				conn, _, err := http.NewResponseController(w).Hijack()
				if assert.NoError(r.t, err) {
					r.hang(w, request)
					_ = conn.Close()
				}
			})
			r.mux.HandleFunc("/download", func(w http.ResponseWriter, _ *http.Request) {
				for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
					_, err = w.Write(chunk)
				}
			})
			r.serve(r.mux)
			ctx, leave := context.WithCancel(r.ctx)
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.server.URL+"/events", nil)
			require.NoError(r.t, err)
			stream, err := r.server.Client().Do(request)
			require.NoError(r.t, err)
			leave()
			_ = stream.Body.Close()
			for _, path := range []string{"/poll", "/socket", "/download"} {
				r.dial("GET " + path + " HTTP/1.1\r\nHost: a\r\n\r\n")
			}
			r.staysUp()
			assert.EqualValues(r.t, 4, r.routes().InFlight)
		},
	})
}

func TestHowRequestsEnd(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*rig){
		"a route that mostly fails is degraded, until that lapses": func(r *rig) {
			r.mux.HandleFunc("/broken", status(http.StatusInternalServerError))
			r.mux.HandleFunc("/ok", status(http.StatusOK))
			r.serve(r.mux)
			for range 5 {
				r.get("/broken")
				r.get("/ok")
				r.get("/ok")
			}
			r.reaches("routes/api", messages.ReasonMostlyFailing)
			assert.Contains(r.t, r.report().Find("routes/api").Message, `100% of the recent requests to "/broken"`)
			assert.True(r.t, r.Ready() && r.Live())
			r.reaches("routes/api", "")
		},
		"a panic is a failure, and reaches the server": func(r *rig) {
			watched, err := httpwatch.Handler(r.NodeHealth, "api", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") }))
			require.NoError(r.t, err)
			for range 3 {
				assert.PanicsWithValue(r.t, "a bug", func() { watched.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)) })
			}
			r.reaches("routes/api", messages.ReasonMostlyFailing)
			r.eventually(func() bool { return strings.Contains(r.routes().LastError, "handler_test.go") }, "the panic's line")
			r.stays(r.Live)
		},
		"callers' mistakes and our own answers are no failures": func(r *rig) {
			_, err := r.AddCondition("cache", actors.Required())
			require.NoError(r.t, err)
			r.mux.Handle("/health/", http.StripPrefix("/health", probes.Handler(r.NodeHealth)))
			r.mux.HandleFunc("/strict", status(http.StatusBadRequest))
			r.serve(r.mux)
			for i := range 5 {
				require.Equal(r.t, http.StatusServiceUnavailable, r.get("/health/readyz"))
				r.get("/health/livez")
				r.get("/strict")
				r.get(fmt.Sprint("/nowhere/", i))
			}
			r.eventually(func() bool { return r.routes().InFlight == 0 }, "the last request ends")
			fine := messages.RouteDetails{Verdict: messages.Verdict{Status: messages.Up}, Requests: 5}
			assert.Equal(r.t, map[string]messages.RouteDetails{"/strict": fine, "other": fine}, r.routes().Routes)
		},
		"a mux behind middleware names a route when it has ended": func(r *rig) {
			r.mux.HandleFunc("GET /users/{id}", status(http.StatusOK))
			r.serve(http.HandlerFunc(r.mux.ServeHTTP))
			r.get("/users/7")
			r.eventually(func() bool { return r.routes().Routes["GET /users/{id}"].Requests == 1 }, "its count")
		},
		"so does one that is mounted in the watched mux": func(r *rig) {
			inner := http.NewServeMux()
			inner.HandleFunc("POST /oauth/token", status(http.StatusOK))
			r.mux.Handle("/oauth/", http.HandlerFunc(inner.ServeHTTP))
			r.serve(r.mux)
			fetch(r.ctx, r.server.Client(), http.MethodPost, r.server.URL+"/oauth/token")
			r.eventually(func() bool { return r.routes().Routes["POST /oauth/token"].Requests == 1 }, "its count")
		},
		"the server's own timeout is a failure, and the first is kept": func(r *rig) {
			watched, err := httpwatch.Handler(r.NodeHealth, "api", status(http.StatusGatewayTimeout))
			require.NoError(r.t, err)
			late, cancel := context.WithTimeout(r.ctx, 0)
			defer cancel()
			watched.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(late, http.MethodGet, "/", nil))
			r.eventually(func() bool { return r.routes().LastError == "the answer was 504 Gateway Timeout" }, "its error")
		},
		"the status page's stream is not in flight": func(r *rig) {
			diagnostics, err := probes.Diagnostics(r.NodeHealth, probes.GuardedByHost())
			require.NoError(r.t, err)
			r.serve(diagnostics)
			stream, err := r.server.Client().Get(r.server.URL + "/debug/health/events")
			require.NoError(r.t, err)
			defer stream.Body.Close()
			assert.Equal(r.t, &messages.RoutesDetails{Routes: map[string]messages.RouteDetails{}}, r.routes())
		},
		"routes are bounded": func(r *rig) {
			watched, err := httpwatch.Handler(r.NodeHealth, "api", status(http.StatusOK), httpwatch.RouteBy(func(r *http.Request) string { return r.URL.Path }))
			require.NoError(r.t, err)
			for i := range 1000 {
				watched.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, fmt.Sprint("/", i), nil))
			}
			assert.Len(r.t, r.routes().Routes, 257)
			assert.EqualValues(r.t, 1000-256, r.routes().Routes["other"].Requests)
		},
		"the writer can do all that the original can": func(r *rig) {
			r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, hijacks := w.(http.Hijacker)
				_, pushes := w.(http.Pusher)
				assert.Equal(r.t, []bool{true, false}, []bool{hijacks, pushes})
				assert.NoError(r.t, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
				w.WriteHeader(http.StatusEarlyHints)
				w.WriteHeader(http.StatusBadGateway)
				_, _ = w.(io.ReaderFrom).ReadFrom(bytes.NewReader(nil))
			}))
			assert.Equal(r.t, http.StatusBadGateway, r.get("/"))
			r.eventually(func() bool { return r.routes().Routes["other"].Failed == 1 }, "its count")
		},
	})
}

func TestADeadlockIsFoundAmongTenThousandRequestsThatCostNoGoroutine(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		r := newRig(t)
		r.mux.HandleFunc("/poll", r.hang)
		r.mux.HandleFunc("/orders", r.deadlock)
		watched, err := httpwatch.Handler(r.NodeHealth, "api", r.mux)
		require.NoError(t, err)
		request := func(path string) {
			r.work.Go(func() { watched.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)) })
		}
		many := int64(10_000)
		if testkit.UnderRace {
			many = 2500 // still more than a traceback is taken of
		}
		before := runtime.NumGoroutine()
		for range many {
			request("/poll")
		}
		r.eventually(func() bool { return r.routes().InFlight == many }, "they arrive")
		assert.InDelta(t, int64(before)+many, runtime.NumGoroutine(), 20)

		request("/orders")
		assert.Regexp(t, `/orders" .* waiting on a mutex`, r.stalls())
		assert.NotContains(t, r.routes().Routes, "/poll")
	})
}

func TestTheWriterHasTheMethodsOfTheOriginal(t *testing.T) {
	r := newRig(t)
	methods := func(w http.ResponseWriter) (names []string) {
		for method := range reflect.TypeOf(w).Methods() {
			if !slices.Contains([]string{"Unwrap", "Result"}, method.Name) {
				names = append(names, method.Name)
			}
		}
		return names
	}
	var original, wrapped []string
	watched, err := httpwatch.Handler(r.NodeHealth, "api", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { wrapped = methods(w) }))
	require.NoError(t, err)
	compared := make(chan struct{}, 1)
	compare := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		original = methods(w)
		watched.ServeHTTP(w, request)
		assert.Equal(t, original, wrapped, "%s, %T", request.Proto, w)
		compared <- struct{}{}
	})
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(compare)
		server.EnableHTTP2 = http2
		server.StartTLS()
		require.Equal(t, http.StatusOK, fetch(r.ctx, server.Client(), http.MethodGet, server.URL))
		server.Close()
		<-compared
	}
	for _, w := range []http.ResponseWriter{httptest.NewRecorder(), middleware{httptest.NewRecorder()}} {
		compare(w, httptest.NewRequest(http.MethodGet, "/", nil))
		<-compared
	}
}

func TestWiringMistakesAreErrors(t *testing.T) {
	r := newRig(t)
	errOf := func(_ http.Handler, err error) error { return err }
	for _, none := range []http.Handler{nil, (*http.ServeMux)(nil), http.HandlerFunc(nil)} {
		assert.ErrorContains(t, errOf(httpwatch.Handler(r.NodeHealth, "api", none)), "its handler is nil")
	}
	assert.ErrorContains(t, errOf(httpwatch.Handler(nil, "api", r.mux)), "runtime is nil")
	assert.ErrorContains(t, errOf(httpwatch.Handler(r.NodeHealth, "a/b", r.mux)), "with no /")
	assert.ErrorContains(t, errOf(httpwatch.Handler(r.NodeHealth, "api", r.mux, httpwatch.RouteBy(nil))), "names its routes is nil")
	_, err := httpwatch.Transport(r.NodeHealth, "payments", nil)
	assert.ErrorContains(t, err, "its transport is nil")
}
