// Package routers_test tries httpwatch on the routers that services use, each wired as the manual says.
package routers_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

// shop is what every router serves: GET /orders/ID works, POST /orders/ID/pay fails, and GET /stock/ID waits for a lock.
type shop struct{ stock sync.Mutex }

func (*shop) order(http.ResponseWriter, *http.Request) {}

func (*shop) pay(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusInternalServerError)
}

func (s *shop) count(http.ResponseWriter, *http.Request) {
	s.stock.Lock()
	defer s.stock.Unlock()
}

func (s *shop) onChi(middlewares ...func(http.Handler) http.Handler) chi.Router {
	router := chi.NewRouter()
	router.Use(middlewares...)
	router.Route("/orders/{id}", func(orders chi.Router) {
		orders.Get("/", s.order)
		orders.Post("/pay", s.pay)
	})
	router.Get("/stock/{id}", s.count)
	return router
}

func (s *shop) onGin() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.Use(func(c *gin.Context) { httpwatch.SetRoute(c.Request, c.FullPath()) })
	orders := engine.Group("/orders/:id")
	orders.GET("", gin.WrapF(s.order))
	orders.POST("/pay", gin.WrapF(s.pay))
	engine.GET("/stock/:id", gin.WrapF(s.count))
	return engine
}

func (s *shop) onEcho() http.Handler {
	e := echo.New()
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error { httpwatch.SetRoute(c.Request(), c.Path()); return next(c) }
	})
	e.GET("/orders/:id", echo.WrapHandler(http.HandlerFunc(s.order)))
	e.POST("/orders/:id/pay", func(echo.Context) error { return echo.ErrInternalServerError })
	e.GET("/stock/:id", echo.WrapHandler(http.HandlerFunc(s.count)))
	return e
}

func chiPattern(r *http.Request) string { return chi.RouteContext(r.Context()).RoutePattern() }

type names struct{ order, pay, stock string }

var (
	braces   = names{"GET /orders/{id}", "POST /orders/{id}/pay", "GET /stock/{id}"}
	colons   = names{"GET /orders/:id", "POST /orders/:id/pay", "GET /stock/:id"}
	pathOnly = names{"/orders/{id}", "/orders/{id}/pay", "/stock/{id}"}
)

var wirings = map[string]struct {
	names
	option httpwatch.Option
	router func(*shop, *httpwatch.Server) http.Handler
}{
	"chi":                          {braces, nil, plainChi},
	"chi, with RouteBy":            {pathOnly, httpwatch.RouteBy(chiPattern), plainChi},
	"chi, with RouteBy and method": {braces, httpwatch.RouteBy(func(r *http.Request) string { return r.Method + " " + chiPattern(r) }), plainChi},
	"chi in a mux": {braces, nil, func(s *shop, _ *httpwatch.Server) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/", s.onChi())
		return mux
	}},
	"chi behind middleware":        {braces, nil, func(s *shop, api *httpwatch.Server) http.Handler { return middleware.RequestID(api.Wrap(s.onChi())) }},
	"chi, watched from inside too": {braces, nil, func(s *shop, api *httpwatch.Server) http.Handler { return s.onChi(api.Wrap) }},
	"gin":                          {colons, nil, func(s *shop, _ *httpwatch.Server) http.Handler { return s.onGin() }},
	"echo":                         {colons, nil, func(s *shop, _ *httpwatch.Server) http.Handler { return s.onEcho() }},
}

func plainChi(s *shop, _ *httpwatch.Server) http.Handler { return s.onChi(middleware.RequestID) }

func TestEachRouteIsJudgedAlone(t *testing.T) {
	for name, wiring := range wirings {
		t.Run(name, func(t *testing.T) {
			health, s := newNode(t), &shop{}
			api, err := httpwatch.NewServer(health, "api", wiring.option, httpwatch.RouteOptions(actors.NotCritical()))
			require.NoError(t, err)
			handler := api.Wrap(wiring.router(s, api))

			var waiting sync.WaitGroup
			defer waiting.Wait()
			s.stock.Lock()
			defer s.stock.Unlock()
			waiting.Go(func() { send(handler, http.MethodGet, "/stock/7") })
			for id := range 5 {
				for range 3 {
					require.Equal(t, http.StatusOK, send(handler, http.MethodGet, fmt.Sprint("/orders/", id)))
				}
				require.Equal(t, http.StatusInternalServerError, send(handler, http.MethodPost, fmt.Sprint("/orders/", id, "/pay")))
				require.Equal(t, http.StatusNotFound, send(handler, http.MethodGet, fmt.Sprint("/nowhere/", id)))
			}

			require.EventuallyWithT(t, func(t *assert.CollectT) {
				details := routesOf(t, health)
				assert.Equal(t, messages.RouteDetails{Verdict: messages.Verdict{Status: messages.Up}, Requests: 15}, details.Routes[wiring.order])
				assert.Equal(t, messages.ReasonMostlyFailing, details.Routes[wiring.pay].Reason)
				assert.Equal(t, messages.ReasonStuck, details.Routes[wiring.stock].Reason)
				assert.Len(t, details.Routes, 4, "the fourth has the paths that do not exist")
				assert.Empty(t, details.Hint)
			}, 30*time.Second, 10*time.Millisecond)
		})
	}
}

func TestARouterThatIsNotWiredShowsInTheReport(t *testing.T) {
	health := newNode(t)
	handler, err := httpwatch.Handler(health, "api", middleware.RequestID(new(shop).onChi()))
	require.NoError(t, err)
	send(handler, http.MethodGet, "/orders/7")
	assert.Contains(t, routesOf(t, health).Hint, `Routes are not told apart under "other"`)
}

func TestChiMiddlewareWatchesAGroupOfRoutes(t *testing.T) {
	health, s := newNode(t), &shop{}
	api, err := httpwatch.NewServer(health, "api")
	require.NoError(t, err)
	router := chi.NewRouter()
	router.Get("/unwatched", s.order)
	router.With(api.Wrap).Get("/stock/{id}", s.count)
	router.Route("/orders", func(orders chi.Router) {
		orders.Use(api.Wrap)
		orders.Get("/{id}", s.order)
	})
	for _, path := range []string{"/unwatched", "/stock/1", "/orders/1"} {
		require.Equal(t, http.StatusOK, send(router, http.MethodGet, path))
	}
	once := messages.RouteDetails{Verdict: messages.Verdict{Status: messages.Up}, Requests: 1}
	assert.Equal(t, map[string]messages.RouteDetails{"/stock/{id}": once, "/orders/{id}": once}, routesOf(t, health).Routes)
}

func newNode(t *testing.T) *actors.NodeHealth {
	options := actors.DefaultOptions()
	options.StallTimeout = time.Second
	health, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	health.Start()
	health.SetState(messages.Running)
	t.Cleanup(func() { assert.NoError(t, health.Close()) })
	return health
}

func send(handler http.Handler, method, path string) (status int) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, path, nil))
	return response.Code
}

func routesOf(t require.TestingT, health *actors.NodeHealth) *messages.RoutesDetails {
	report, err := health.Health(context.Background())
	require.NoError(t, err)
	return report.Find("routes/api").Details.(*messages.RoutesDetails)
}
