package probes_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/probes"
	"github.com/nodehealth/nodehealth/probes/internal/nodetest"
)

// openRoutes and diagnosticRoutes hold one of each, for a node with the supervisor "ingest".
var (
	openRoutes = []string{
		"/readyz", "/livez", "/startupz", "/readyz?verbose", "/livez?exclude=kernel", "/readyz/stores", "/health", "/health/stores",
		"/actuator/health", "/actuator/health/liveness", "/actuator/health/readiness", "/actuator/health/stores",
	}
	diagnosticRoutes = []string{
		"/debug/health/", "/debug/health/report", "/debug/health/history", "/debug/health/errors", "/debug/health/advice",
		"/supervisor", "/supervisor?state=true", "/supervisor/errors", "/supervisor/ingest/status", "/supervisor/ingest/health",
		"/supervisor/ingest/errors", "/supervisor/ingest/errors?types=2&last=2", "/supervisor/ingest/logs",
	}
)

const eventsRoute = "/debug/health/events"

// mounted is both handlers, as a host mounts them.
func mounted(t testing.TB, node *nodetest.Node, options ...probes.Option) http.Handler {
	diagnostics, err := probes.Diagnostics(node.NodeHealth, probes.GuardedByHost())
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", probes.Handler(node.NodeHealth, options...))
	for _, pattern := range []string{"/debug/health", "/debug/health/", "/supervisor", "/supervisor/"} {
		mux.Handle(pattern, diagnostics)
	}
	return mux
}

// reply is what most tests compare.
type reply struct {
	code int
	body string
}

var ok = reply{http.StatusOK, "ok"}

func record(handler http.Handler, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

// request takes headers as names and values in turn.
func request(target string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, target, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func get(handler http.Handler, target string, headers ...string) reply {
	response := record(handler, request(target, headers...))
	return reply{response.Code, response.Body.String()}
}

func (r reply) requireJSON(t *testing.T, code int, body string) {
	t.Helper()
	require.JSONEq(t, body, r.body)
	require.Equal(t, code, r.code)
}

func decode[Body any](t testing.TB, r reply) (body Body) {
	t.Helper()
	require.Equal(t, http.StatusOK, r.code, r.body)
	require.NoError(t, json.Unmarshal([]byte(r.body), &body))
	return body
}

// pipes joins clients to a real http.Server within a bubble. A pipe has no buffer, so a client that
// does not read holds the server up at once.
type pipes struct {
	t      *testing.T
	conns  chan net.Conn
	closed sync.Once
}

func serve(t *testing.T, server *http.Server) *pipes {
	p := &pipes{t: t, conns: make(chan net.Conn)}
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() { server.Close() })
	return p
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.closed.Do(func() { close(p.conns) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

// connection reads only when it is told to.
type connection struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

// open connects and sends a request.
func (p *pipes) open(target string) connection {
	client, server := net.Pipe()
	p.conns <- server
	p.t.Cleanup(func() { client.Close() })
	c := connection{Conn: client, t: p.t, reader: bufio.NewReader(client)}
	c.ask(target)
	return c
}

func (c connection) ask(target string) {
	_, err := fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: node\r\n\r\n", target)
	require.NoError(c.t, err)
}

// head reads a response as far as its body.
func (c connection) head() (code int, body *bufio.Reader) {
	response, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // closing it would read it; the pipe is closed instead
	require.NoError(c.t, err)
	return response.StatusCode, bufio.NewReader(response.Body)
}

func (c connection) reply() reply {
	code, body := c.head()
	text, err := io.ReadAll(body)
	require.NoError(c.t, err)
	return reply{code, string(text)}
}
