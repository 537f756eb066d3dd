//go:build unix

package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
)

// node is the service in a schema of its own. Its health is seen only from outside, by its port and its log.
type node struct {
	t        *testing.T
	url      string
	logFile  string
	database postgresd.Server
	app      reader
	clients  sync.WaitGroup
}

// startNode lets bugs add routes to the service, unless it is nil.
func startNode(t *testing.T, postgres *postgresd.Server, bugs func(*node, chi.Router)) *node {
	address := testkit.FreeAddr(t)
	n := &node{t: t, url: "http://" + address, logFile: filepath.Join(t.TempDir(), "log"), database: *postgres}
	name := "reader" + address[strings.LastIndex(address, ":")+1:]
	require.NoError(t, postgres.Try("create schema "+name))
	n.database.URL += "&search_path=" + name
	router := chi.NewRouter()
	if bugs != nil {
		bugs(n, router)
	}

	options := actors.DefaultOptions()
	options.StallTimeout, options.StoreDownAfter = drill.StallTimeout, drill.StallTimeout
	options.SampleInterval = 500 * time.Millisecond // well above refreshEvery, or a probe would clear each failed refresh before the next
	options.FailureWindow, options.NoTrials = 5*time.Second, true
	logFile, err := os.Create(n.logFile)
	require.NoError(t, err)
	ended := make(chan error)
	go func() {
		ended <- run(t.Context(), settings{
			node: name, address: address, databaseURL: n.database.URL, refreshEvery: 200 * time.Millisecond, requestTimeout: 2 * time.Second,
			options: []actors.Option{actors.WithOptions(options), actors.WithLogger(slog.New(slog.NewTextHandler(io.MultiWriter(logFile, t.Output()), nil)))},
		}, &n.app, router)
	}()
	t.Cleanup(func() {
		n.clients.Wait()
		assert.NoError(t, <-ended)
		assert.NoError(t, logFile.Close())
	})
	n.await("/readyz", http.StatusOK)
	return n
}

// ask returns the status, or zero. It keeps no connection, since a shutdown waits for one that was never used.
func (n *node) ask(method, path string) (status int, body string) {
	request := httptest.NewRequestWithContext(n.t.Context(), method, n.url+path, nil)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func (n *node) await(path string, want int) {
	n.t.Helper()
	drill.Eventually(n.t, func(c *assert.CollectT) {
		status, body := n.ask(http.MethodGet, path)
		require.Equal(c, want, status, "%s: %s", path, body)
	})
}

func (n *node) awaitLog(pattern string) {
	n.t.Helper()
	drill.Eventually(n.t, func(c *assert.CollectT) { require.Regexp(c, pattern, n.logged(c)) })
}

func (n *node) logged(t require.TestingT) string {
	logged, err := os.ReadFile(n.logFile)
	require.NoError(t, err)
	return string(logged)
}

// awaitUp waits until a section of the report is UP.
func (n *node) awaitUp(section string) {
	n.t.Helper()
	drill.Eventually(n.t, func(c *assert.CollectT) {
		_, body := n.ask(http.MethodGet, "/health/"+section)
		require.Contains(c, body, `"status":"UP"`)
	})
}

// staysLive outlasts the time at which a stall would hold.
func (n *node) staysLive() {
	n.t.Helper()
	for end := time.Now().Add(drill.StallTimeout * 3 / 2); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		status, body := n.ask(http.MethodGet, "/livez")
		require.Equal(n.t, http.StatusOK, status, body)
	}
}

// keepAsking has a client ask until the test ends.
func (n *node) keepAsking(method, path string) {
	n.clients.Go(func() { every(n.t.Context(), 100*time.Millisecond, func() { n.ask(method, path) }) })
}

// follow starts a site, subscribes to so many of its feeds.
func (n *node) follow(feeds int, serve http.HandlerFunc) {
	site := httptest.NewServer(serve)
	n.t.Cleanup(site.Close)
	for feed := range feeds {
		drill.Eventually(n.t, func(c *assert.CollectT) { // on a slow machine a request may time out
			status, body := n.ask(http.MethodPost, "/feeds?url="+url.QueryEscape(fmt.Sprint(site.URL, "/", feed)))
			require.Equal(c, http.StatusCreated, status, body)
		})
	}
}
