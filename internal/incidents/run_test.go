package incidents

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

// startServers starts what lies outside the shop's process.
func startServers(t *testing.T) plan.Servers {
	mux := http.NewServeMux()
	mux.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/unavailable", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/after", func(w http.ResponseWriter, r *http.Request) {
		wait, err := time.ParseDuration(r.FormValue("wait"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		pause(r.Context(), wait)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	// The near end of a connection is a port that refuses, and that no other test can come to listen on.
	address := server.Listener.Addr().String()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return plan.Servers{HTTP: address, Refusing: conn.LocalAddr().String()}
}

// startGRPC returns the address of a server that answers every method with an empty message.
func startGRPC(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return stream.SendMsg(new(emptypb.Empty))
	}))
	go func() { _ = server.Serve(listener) }() // the shop fails if nothing answers
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// runFairly is run on a machine that may be too loaded for a stallTimeout of seconds. There the runtime is right to
// wait for its evidence. So if the shop was kept waiting for a core, and the outcome is not as good as it should be, the
// incident is staged again at a third of the speed. A false restart is never excused. runFairly returns the last plan.
func runFairly(t *testing.T, program string, p plan.Plan, good func(plan.Plan, plan.Outcome) bool, env ...string) (plan.Plan, plan.Outcome) {
	const slowerBy, maxAttempts = 3, 3
	for attempt := 1; ; attempt++ {
		o := run(t, program, p, env...)
		earliest, _ := owed(p)
		if attempt == maxAttempts || o.Overslept < p.Beat() || restartIn(p, o) < earliest || good(p, o) {
			return p, o
		}
		t.Logf("the shop woke up to %s late, so the incident is staged again, more slowly", o.Overslept)
		p.StallTimeout *= slowerBy
		p.HealthyFor *= slowerBy
	}
}

// run has the shop act a plan out, with env added to its environment, and plays its callers.
func run(t *testing.T, program string, p plan.Plan, env ...string) plan.Outcome {
	p.WatchFor = watchFor(p)
	var middlebox *drill.Middlebox
	if p.Ending == plan.SilentConnection {
		p.Servers.GRPC = startGRPC(t)
		middlebox = drill.NewMiddlebox(t, p.Servers.GRPC)
		p.Servers.Middlebox = middlebox.Addr
	}
	input, err := json.Marshal(p)
	require.NoError(t, err)
	output, shopsEnd, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()

	cmd := exec.Command(program)
	cmd.Stdin, cmd.Stdout = bytes.NewReader(input), shopsEnd
	cmd.Env = append(os.Environ(), env...)
	shop := testkit.Start(t, cmd)
	shopsEnd.Close()
	require.NoError(t, output.SetReadDeadline(time.Now().Add(10*p.WatchFor)))

	c := callers{Plan: p}
	defer c.running.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for lines := json.NewDecoder(output); ; {
		var news plan.News
		require.NoError(t, lines.Decode(&news), "the shop gave no outcome for: %s", describe(p))
		switch {
		case news.Serving != "":
			c.start(ctx, "http://"+news.Serving+"/work")
		case news.FaultMet:
			c.faultMet.Store(true)
			if middlebox != nil {
				middlebox.Forget()
			}
		default:
			require.NoError(t, shop.Wait())
			if p.Verbose {
				t.Logf("%s\n%s", shop.Output(), indented(t, *news.Outcome))
			}
			return *news.Outcome
		}
	}
}

func indented(t *testing.T, o plan.Outcome) []byte {
	o.Glimpses = slices.Compact(slices.Clone(o.Glimpses))
	text, err := json.MarshalIndent(o, "", "  ")
	require.NoError(t, err)
	return text
}

// callers are the clients of one shop.
type callers struct {
	plan.Plan
	faultMet atomic.Bool
	running  sync.WaitGroup
}

func (c *callers) start(ctx context.Context, url string) {
	// The streams open one by one, until after the fault has begun. So some are as old as the request that meets it.
	for i := range c.Callers.QuietStreams {
		c.running.Go(func() {
			pause(ctx, (c.HealthyFor+10*c.Beat())*time.Duration(i)/time.Duration(c.Callers.QuietStreams))
			_ = get(ctx, &http.Client{Transport: &http.Transport{}}, url+"?quiet") // fails when the shop ends
		})
	}
	for range c.Callers.Count {
		c.running.Go(func() { c.call(ctx, url) })
	}
}

// call sends one request after another. A caller that leaves stops in the end, so that its requests do not pile up
// without bound. It goes on until the fault is met, since a loaded machine makes healthy requests slow too.
func (c *callers) call(ctx context.Context, url string) {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	if c.Callers.Leave {
		client.Timeout = c.Patience()
	}
	for left := 0; left <= c.Callers.Retries && ctx.Err() == nil; pause(ctx, c.Beat()) {
		if err := get(ctx, client, url); err != nil && c.faultMet.Load() {
			left++
		}
	}
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// subtests runs many subtests at a time. t.Parallel would allow one for each core, and these mostly sleep.
type subtests struct {
	t       *testing.T
	slots   chan struct{}
	running sync.WaitGroup
}

func newSubtests(t *testing.T) *subtests {
	return &subtests{t: t, slots: make(chan struct{}, setting(t, "NODEHEALTH_INCIDENTS_AT_ONCE", 32))}
}

func (s *subtests) start(name string, test func(*testing.T)) {
	s.slots <- struct{}{}
	s.running.Go(func() {
		defer func() { <-s.slots }()
		s.t.Run(name, test)
	})
}

func (s *subtests) wait() { s.running.Wait() }

func stallTimeout(t *testing.T) time.Duration {
	return time.Duration(setting(t, "NODEHEALTH_INCIDENTS_SECONDS", 3)) * time.Second
}

func setting(t *testing.T, variable string, fallback int) int {
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	require.NoError(t, err, variable)
	require.Positive(t, number, variable)
	return number
}
