//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
)

const stallTimeout = 2 * time.Second

// node is the service in a database of its own, seen only from outside: by its port and its log.
type node struct {
	t            *testing.T
	url, logFile string
	database     postgresd.Server
	mux          *http.ServeMux
}

func startNode(t *testing.T, postgres *postgresd.Server, redis string, payments http.HandlerFunc) *node {
	address := testkit.FreeAddr(t)
	n := &node{t: t, url: "http://" + address, logFile: filepath.Join(t.TempDir(), "log"), database: *postgres, mux: http.NewServeMux()}
	name := "shop" + address[strings.LastIndex(address, ":")+1:]
	require.NoError(t, postgres.Try("create schema "+name))
	n.database.URL += "&search_path=" + name
	schema, err := os.ReadFile("schema.sql")
	require.NoError(t, err)
	require.NoError(t, n.database.Try(string(schema)))
	provider := httptest.NewServer(payments)
	t.Cleanup(provider.Close)
	logFile, err := os.Create(n.logFile)
	require.NoError(t, err)

	options := actors.DefaultOptions()
	options.StallTimeout, options.SampleInterval, options.NoTrials = stallTimeout, 200*time.Millisecond, true
	ended := make(chan error)
	go func() {
		ended <- run(t.Context(), settings{
			node: name, address: address, databaseURL: n.database.URL, redisURL: "redis://" + redis, paymentsURL: provider.URL, billEvery: time.Second,
			options: []actors.Option{actors.WithOptions(options), actors.WithLogger(slog.New(slog.NewTextHandler(logFile, nil)))},
		}, n.mux)
	}()
	t.Cleanup(func() {
		assert.NoError(t, <-ended)
		assert.NoError(t, logFile.Close())
	})
	n.await("/readyz", http.StatusOK)
	return n
}

// ask returns the status, or zero. No connection is kept, since a shutdown waits for one that was never used.
func (n *node) ask(method, path string) (status int, body string) {
	request, err := http.NewRequestWithContext(n.t.Context(), method, n.url+path, nil)
	if err != nil {
		return 0, err.Error()
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func (n *node) status(method, path string) int {
	status, _ := n.ask(method, path)
	return status
}

func (n *node) await(path string, status int) {
	n.t.Helper()
	drill.Eventually(n.t, func(c *assert.CollectT) { require.Equal(c, status, n.status(http.MethodGet, path), path) })
}

func (n *node) awaitLog(pattern string) {
	n.t.Helper()
	drill.Eventually(n.t, func(c *assert.CollectT) {
		logged, err := os.ReadFile(n.logFile)
		require.NoError(c, err)
		require.Regexp(c, pattern, string(logged))
	})
}

func (n *node) staysReadyAndLive() {
	n.t.Helper()
	for end := time.Now().Add(3 * stallTimeout / 2); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		require.Equal(n.t, []int{http.StatusOK, http.StatusOK}, []int{n.status(http.MethodGet, "/readyz"), n.status(http.MethodGet, "/livez")})
	}
}

// deadlock adds a route that waits for a lock which is held until the test ends, and calls it.
func (n *node) deadlock() {
	// With no history at all, the billing loop might be the lock's holder, and the restart would be only a trial.
	n.staysReadyAndLive()
	var refunds sync.Mutex
	refunds.Lock()
	context.AfterFunc(n.t.Context(), refunds.Unlock)
	n.mux.HandleFunc("POST /refunds/{id}", func(http.ResponseWriter, *http.Request) {
		refunds.Lock()
		defer refunds.Unlock()
	})
	drill.KeepAsking(n.t, http.MethodPost, n.url+"/refunds/7")
	n.await("/livez", http.StatusServiceUnavailable)
	n.awaitLog(`POST /refunds/\{id\}.* a mutex at service_test.go:\d+`)
}

func TestTheServiceBrokenInEachWay(t *testing.T) {
	postgres, redis := postgresd.New(t), drill.ServeRedis(t, func() []string { return nil })
	accepts := func(http.ResponseWriter, *http.Request) {}
	var cases sync.WaitGroup // they only wait, and t.Parallel would take them a core's worth at a time
	defer cases.Wait()
	try := func(name string, payments http.HandlerFunc, play func(*testing.T, *node)) {
		cases.Go(func() { t.Run(name, func(t *testing.T) { play(t, startNode(t, postgres, redis.Addr, payments)) }) })
	}
	// The other nodes run the same package, so their goroutines would be taken for the causes of a deadlock.
	tryAlone := func(name string, play func(*testing.T, *node)) {
		alone := func(t *testing.T) { play(t, startNode(t, postgres, redis.Addr, accepts)) }
		cases.Go(func() { t.Run(name, func(t *testing.T) { testkit.Alone(t, alone) }) })
	}

	try("it takes, shows and bills an order", accepts, func(t *testing.T, n *node) {
		require.Equal(t, http.StatusBadRequest, n.status(http.MethodPost, "/orders?cents=free"))
		require.Equal(t, http.StatusCreated, n.status(http.MethodPost, "/orders?cents=1250"))
		for range 2 {
			_, body := n.ask(http.MethodGet, "/orders/1")
			assert.JSONEq(t, `{"id":1,"cents":1250}`, body)
		}
		drill.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, n.database.Try("select 1/count(*) from orders where paid"))
		})
	})
	tryAlone("the kubelet's probes hide no stall", func(t *testing.T, n *node) {
		drill.KeepAsking(t, http.MethodGet, n.url+"/readyz")
		n.deadlock()
	})
	tryAlone("nor do the routes that work", func(t *testing.T, n *node) {
		drill.KeepAsking(t, http.MethodPost, n.url+"/orders?cents=1")
		n.deadlock()
		assert.Equal(t, http.StatusCreated, n.status(http.MethodPost, "/orders?cents=1"))
	})
	try("an event stream is no stall", accepts, func(t *testing.T, n *node) {
		stream, err := http.Get(n.url + "/events")
		require.NoError(t, err)
		defer stream.Body.Close()
		n.staysReadyAndLive()
		n.status(http.MethodPost, "/orders?cents=1250")
		event, err := bufio.NewReader(stream.Body).ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, `data: {"id":1,"cents":1250}`+"\n", event)
	})
	try("a handler that panics is a failure, and no stall", accepts, func(t *testing.T, n *node) {
		n.mux.HandleFunc("GET /invoices", func(http.ResponseWriter, *http.Request) { panic("a bug") })
		for range 3 {
			assert.Zero(t, n.status(http.MethodGet, "/invoices"), "net/http ends the connection")
		}
		n.awaitLog(`routes/api.*mostly_failing.*GET /invoices`)
		n.staysReadyAndLive()
	})
	try("a route that answers 500 to everyone is degraded", accepts, func(t *testing.T, n *node) {
		require.NoError(t, n.database.Try("alter table orders add customer text not null"))
		for range 3 {
			require.Equal(t, http.StatusInternalServerError, n.status(http.MethodPost, "/orders?cents=1"))
		}
		n.awaitLog(`routes/api.*DEGRADED.*100% of the recent requests to \\"POST /orders`)
		n.staysReadyAndLive()
	})
	hangs := func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() }
	try("an outside API that hangs restarts nothing, and is named", hangs, func(t *testing.T, n *node) {
		require.Equal(t, http.StatusCreated, n.status(http.MethodPost, "/orders?cents=1"))
		n.awaitLog(`secondaryStores/payments.*calls_waiting`)
		n.awaitLog(`liveness.*unclear.* at shop.go:\d+`)
		n.staysReadyAndLive()
	})
}
