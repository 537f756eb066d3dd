package httpwatch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

// web answers from memory: 503 for a host whose name starts with "bad", and 200 for any other.
type web struct{}

func (web) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		if _, err := io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(r.URL.Host, "bad") {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// crawler returns a function that fetches from each host, a second apart, through a new transport each time.
func (r *rig) crawler(options ...backends.Option) (visit func(hosts ...string)) {
	client, err := httpwatch.NewClient(r.NodeHealth, "payments", options...)
	require.NoError(r.t, err)
	return func(hosts ...string) {
		for _, host := range hosts {
			fetch(r.ctx, &http.Client{Transport: client.Wrap(client.Wrap(web{}))}, http.MethodGet, "http://"+host)
			time.Sleep(time.Second)
			synctest.Wait() // the tick that counts a success falls at this same instant
		}
	}
}

func (r *rig) store() *messages.StoreDetails {
	return r.report().Find(payments).Details.(*messages.StoreDetails)
}

func inSimulatedTime(t *testing.T, cases map[string]func(*rig)) {
	for name, play := range cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(newRigAtDefaults(t)) }) })
	}
}

func TestAClientOfManyHosts(t *testing.T) {
	inSimulatedTime(t, map[string]func(*rig){
		"is UP while one host fails, and names that host until its failures lapse": func(r *rig) {
			visit := r.crawler()
			for range 5 {
				visit("a", "b", "c", "bad")
				require.Equal(r.t, messages.Up, r.report().Status)
			}
			assert.Equal(r.t, messages.CallCounts{Succeeded: 15, Failed: 5}, r.store().Calls)
			assert.InDelta(r.t, 0.25, r.store().FailureShare, 0.001)
			assert.Equal(r.t, []messages.FailingHost{{Host: "bad", Failures: 5}}, r.store().FailingHosts)
			time.Sleep(2 * time.Minute)
			assert.Empty(r.t, r.store().FailingHosts)
		},
		"is UP though its last calls, far apart, went to the host that fails": func(r *rig) {
			visit := r.crawler()
			visit("a", "b", "c", "bad")
			time.Sleep(20 * time.Second)
			visit("bad")
			assert.Equal(r.t, messages.Up, r.report().Status)
		},
		"is DEGRADED when most calls fail, DOWN when all do, and recovers": func(r *rig) {
			visit := r.crawler()
			visit("bad-1", "bad-2", "bad-2", "a")
			report := r.report()
			assert.Equal(r.t, messages.ReasonMostlyFailing, report.Find(payments).Reason)
			assert.Contains(r.t, report.Diagnosis.Summary, `75% of the recent calls have failed. Calls to "bad-2" and "bad-1" fail.`)
			for range 10 {
				visit("bad-1", "bad-2")
			}
			assert.Equal(r.t, messages.ReasonCallsFailing, r.report().Find(payments).Reason)
			time.Sleep(2 * time.Minute)
			assert.Equal(r.t, messages.Up, r.report().Status)
		},
		"keeps the worst hosts, within a bound": func(r *rig) {
			visit := r.crawler()
			visit("bad", "bad")
			for i := range 40 {
				visit(fmt.Sprint("bad-", i))
			}
			require.Len(r.t, r.store().FailingHosts, 16)
			assert.Equal(r.t, messages.FailingHost{Host: "bad", Failures: 2}, r.store().FailingHosts[0])
		},
		"still goes by its probe": func(r *rig) {
			var away atomic.Bool
			r.crawler(backends.WithProbe(func(context.Context) error {
				if away.Load() {
					return errors.New("no route to the proxy")
				}
				return nil
			}))("a", "b")
			away.Store(true)
			time.Sleep(time.Minute)
			assert.Equal(r.t, messages.ReasonLostContact, r.report().Find(payments).Reason)
		},
		"is not a client of one host, for which each failure counts": func(r *rig) {
			r.crawler()("bad")
			assert.Equal(r.t, messages.ReasonRecentFailures, r.report().Find(payments).Reason)
		},
	})
}

type slowly struct{ io.Reader }

func (s slowly) Read(into []byte) (int, error) {
	time.Sleep(5 * time.Second)
	return s.Reader.Read(into)
}

func TestABodyThatCannotBeSentIsTheCallersFault(t *testing.T) {
	post := func(ctx context.Context, r *rig, transport http.RoundTripper, url string, body io.Reader, length int64) messages.CallCounts {
		watched, err := httpwatch.Transport(r.NodeHealth, "payments", transport)
		require.NoError(r.t, err)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
		require.NoError(r.t, err)
		request.ContentLength = length
		_, err = watched.RoundTrip(request) //nolint:bodyclose // there is none
		require.Error(r.t, err)
		return r.store().Calls
	}
	reads := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	inSimulatedTime(t, map[string]func(*rig){
		"however long it took": func(r *rig) {
			assert.Equal(r.t, messages.CallCounts{Cancelled: 1}, post(r.ctx, r, web{}, "http://a", slowly{iotest.ErrReader(io.ErrUnexpectedEOF)}, 9))
		},
	})
	sideBySide(t, map[string]func(*rig){
		"one that is shorter than it says": func(r *rig) {
			upstream := r.start(reads)
			assert.Equal(r.t, messages.CallCounts{Cancelled: 1}, post(r.ctx, r, upstream.Client().Transport, upstream.URL, strings.NewReader("abc"), 9))
		},
		"one that does not come in time": func(r *rig) {
			upstream := r.start(reads)
			ctx, cancel := context.WithTimeout(r.ctx, time.Second)
			defer cancel()
			body, sender := io.Pipe()
			context.AfterFunc(ctx, func() { sender.CloseWithError(ctx.Err()) })
			assert.Equal(r.t, messages.CallCounts{Cancelled: 1}, post(ctx, r, upstream.Client().Transport, upstream.URL, body, 9))
		},
		"but not a server that hangs up on a good one": func(r *rig) {
			upstream := r.start(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
			body := io.MultiReader(strings.NewReader("abc"))
			assert.Equal(r.t, messages.CallCounts{Failed: 1}, post(r.ctx, r, upstream.Client().Transport, upstream.URL, body, 3))
		},
		"a proxied upload that is too large troubles neither the upstream nor the route": func(r *rig) {
			upstream := r.start(reads)
			target, err := url.Parse(upstream.URL)
			require.NoError(r.t, err)
			proxy := httputil.NewSingleHostReverseProxy(target)
			proxy.ErrorLog = log.New(io.Discard, "", 0)
			proxy.Transport, err = httpwatch.Transport(r.NodeHealth, "payments", upstream.Client().Transport)
			require.NoError(r.t, err)
			watched, err := httpwatch.Handler(r.NodeHealth, "api", muxOf("POST /upload", http.MaxBytesHandler(proxy, 10)))
			require.NoError(r.t, err)
			for range 5 {
				response := httptest.NewRecorder()
				watched.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/upload", strings.NewReader(strings.Repeat("x", 100))))
				require.Equal(r.t, http.StatusBadGateway, response.Code)
			}
			assert.Equal(r.t, messages.CallCounts{Cancelled: 5}, r.store().Calls)
			assert.Empty(r.t, r.routes().Routes)
			assert.Equal(r.t, messages.Up, r.report().Status)
		},
	})
}
