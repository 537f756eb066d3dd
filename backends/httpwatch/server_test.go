package httpwatch_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

func muxOf(pattern string, handler http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(pattern, handler)
	return mux
}

// copying is middleware that passes a copy of the request on, as all does that adds to the context.
func copying(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r.Clone(r.Context())) })
}

func send(handler http.Handler, path string) (status int) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Code
}

func TestAMuxBehindMiddlewareInsideAnother(t *testing.T) {
	type middleware = func(http.Handler) http.Handler
	strip := func(prefix string) middleware {
		return func(next http.Handler) http.Handler { return http.StripPrefix(prefix, next) }
	}
	for _, c := range []struct {
		mount       string
		middleware  middleware
		inner, path string
		want        string
	}{
		{"/", copying, "GET /orders/{id}", "/orders/7", "GET /orders/{id}"},
		{"/api/", copying, "GET /api/orders/{id}", "/api/orders/7", "GET /api/orders/{id}"},
		{"/api/", strip("/api"), "GET /orders/{id}", "/api/orders/7", "GET /api/orders/{id}"},
		{"/api/{rest...}", strip("/api"), "GET /orders/{id}", "/api/orders/7", "GET /api/orders/{id}"},
		{"/t/{tenant}/", strip("/t/acme"), "GET /orders/{id}", "/t/acme/orders/7", "GET /t/{tenant}/orders/{id}"},
	} {
		for _, way := range []string{"RoutesOf", "Wrap", "neither"} {
			t.Run(c.want+" by "+way, func(t *testing.T) {
				r := newRig(t)
				inner := muxOf(c.inner, status(http.StatusInternalServerError))
				var option httpwatch.Option
				if way == "RoutesOf" {
					option = httpwatch.RoutesOf(inner)
				}
				api, err := httpwatch.NewServer(r.NodeHealth, "api", option)
				require.NoError(t, err)
				hidden := http.Handler(inner)
				if way == "Wrap" {
					hidden = api.Wrap(inner)
				}
				outer := muxOf(c.mount, c.middleware(hidden))
				outer.Handle("GET /version", status(http.StatusOK))
				handler := api.Wrap(outer)
				require.Equal(t, http.StatusInternalServerError, send(handler, c.path))
				require.Equal(t, http.StatusOK, send(handler, "/version"))

				details, want := r.routes(), c.want
				if way == "neither" {
					want = c.mount
					assert.Regexp(t, `^Routes are not told apart under "\Q`+c.mount+`\E", .* httpwatch.RoutesOf`, details.Hint)
				} else {
					assert.Empty(t, details.Hint)
				}
				assert.ElementsMatch(t, []string{want, "GET /version"}, slices.Collect(maps.Keys(details.Routes)))
				assert.EqualValues(t, []uint64{1, 1}, []uint64{details.Routes[want].Requests, details.Routes[want].Failed})
			})
		}
	}
}

func TestACatchAllRouteThatHidesNothingGivesNoHint(t *testing.T) {
	r := newRig(t)
	r.mux.Handle("/", http.NotFoundHandler())
	r.mux.Handle("GET /static/", status(http.StatusOK))
	r.mux.Handle("/users/{id}/", status(http.StatusOK))
	handler, err := httpwatch.Handler(r.NodeHealth, "api", r.mux)
	require.NoError(t, err)
	for _, path := range []string{"/", "/nowhere", "/static/css/a.css", "/users/7/", "/users/7"} {
		send(handler, path)
	}
	assert.Empty(t, r.routes().Hint)
}

func TestOneServerWrapsManyHandlers(t *testing.T) {
	r := newRig(t)
	api, err := httpwatch.NewServer(r.NodeHealth, "api")
	require.NoError(t, err)
	public := api.Wrap(muxOf("GET /orders", api.Wrap(status(http.StatusOK))))
	admin := muxOf("GET /admin", api.Wrap(status(http.StatusOK)))
	send(public, "/orders")
	send(admin, "/admin")
	once := messages.RouteDetails{Verdict: messages.Verdict{Status: messages.Up}, Requests: 1}
	assert.Equal(t, map[string]messages.RouteDetails{"GET /orders": once, "GET /admin": once}, r.routes().Routes)

	_, err = httpwatch.Handler(r.NodeHealth, "api", r.mux)
	assert.ErrorContains(t, err, "the name is taken; to watch several handlers under one name, use httpwatch.NewServer")
}

func TestWhatAHandlerLeavesInItsRequestIsSeenFurtherOut(t *testing.T) {
	r, folder := newRig(t), t.TempDir()
	t.Setenv("TMPDIR", folder)
	files := func() int { entries, _ := os.ReadDir(folder); return len(entries) }
	r.mux.HandleFunc("POST /users/{id}/{rest...}", func(_ http.ResponseWriter, request *http.Request) {
		assert.NoError(t, request.ParseMultipartForm(0))
		assert.Equal(t, 1, files())
	})
	watched, err := httpwatch.Handler(r.NodeHealth, "api", r.mux)
	require.NoError(t, err)
	seen := make(chan []string, 1)
	server := r.start(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		watched.ServeHTTP(w, request)
		seen <- []string{request.Pattern, request.PathValue("id"), request.PathValue("rest")}
	}))

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("photo", "me.png")
	require.NoError(t, err)
	_, _ = io.WriteString(file, "pixels")
	require.NoError(t, form.Close())
	response, err := server.Client().Post(server.URL+"/users/7/photos/new", form.FormDataContentType(), &body)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, []string{"POST /users/{id}/{rest...}", "7", "photos/new"}, <-seen)
	r.eventually(func() bool { return files() == 0 }, "net/http removes the form's file")
}

func TestTheServersTimeoutsAreFailures(t *testing.T) {
	timeoutHandler := func(next http.Handler) http.Handler { return http.TimeoutHandler(next, time.Second, "") }
	hidingItsWriter := func(next http.Handler) http.Handler {
		return timeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
		}))
	}
	deadline := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			next.ServeHTTP(w, r.WithContext(ctx))
		})
	}
	givesUp := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	answersAfter := func(wait time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { time.Sleep(wait); _, _ = io.WriteString(w, "done") }
	}
	for name, c := range map[string]struct {
		outside func(http.Handler) http.Handler
		handler http.HandlerFunc
		failed  uint64
	}{
		"a handler that gives up":                   {timeoutHandler, givesUp, 3},
		"one that answers late":                     {timeoutHandler, answersAfter(1100 * time.Millisecond), 3},
		"one that goes on for long":                 {timeoutHandler, answersAfter(30 * time.Second), 3},
		"one behind other middleware":               {hidingItsWriter, answersAfter(1100 * time.Millisecond), 3},
		"not one that answers in time":              {timeoutHandler, answersAfter(900 * time.Millisecond), 0},
		"one that gives up at another deadline":     {deadline, givesUp, 3},
		"not a late answer that reaches its caller": {deadline, answersAfter(1100 * time.Millisecond), 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRigAtDefaults(t)
				watched, err := httpwatch.Handler(r.NodeHealth, "api", muxOf("/slow", c.handler))
				require.NoError(t, err)
				for range 3 {
					send(c.outside(watched), "/slow")
				}
				for _, wait := range []time.Duration{2 * time.Second, 30 * time.Second} { // before and after the longest has returned
					time.Sleep(wait)
					route := r.routes().Routes["/slow"]
					assert.Equal(t, []uint64{3, c.failed}, []uint64{route.Requests, route.Failed})
					assert.Equal(t, c.failed > 0, route.Reason == messages.ReasonMostlyFailing)
				}
			})
		})
	}
}
