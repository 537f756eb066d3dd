package benchmarks

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/nodehealth/nodehealth/backends/httpwatch"
)

const orderPath = "/orders/42"

func shop() *http.ServeMux {
	mux, plainText := http.NewServeMux(), []string{"text/plain; charset=utf-8"}
	for _, pattern := range []string{"GET /orders/{id}", "POST /orders", "GET /customers/{id}", "GET /events"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Content-Type"] = plainText
			_, _ = w.Write(ok)
		})
	}
	return mux
}

func watchedShop(b *testing.B) http.Handler {
	node := newNode(b, 0, period)
	b.Cleanup(func() { _ = node.Close() })
	watched, err := httpwatch.Handler(node, "api", shop())
	require.NoError(b, err)
	return watched
}

// turn is the time of one call of each side, in nanoseconds.
type turn []float64

// takeTurns keeps the turns far shorter than a time slice, so that the median one was not interrupted. Their order
// is random, since the collector's cycles would fall in step with any other.
func takeTurns(b *testing.B, callsInATurn int, sides ...func()) (turns []turn) {
	for b.Loop() {
		spent := make(turn, len(sides))
		for _, side := range rand.Perm(len(sides)) {
			start := time.Now()
			for range callsInATurn {
				sides[side]()
			}
			spent[side] = float64(time.Since(start)) / float64(callsInATurn)
		}
		turns = append(turns, spent)
	}
	b.ReportMetric(0, "ns/op")
	return turns
}

func reportMedian(b *testing.B, turns []turn, unit string, figure func(turn) float64) {
	var figures []float64
	for _, t := range turns {
		figures = append(figures, figure(t))
	}
	slices.Sort(figures)
	b.ReportMetric(figures[len(figures)/2], unit)
}

// BenchmarkLoopback counts both ends of a request on a connection that is kept. Both sides use the same one.
func BenchmarkLoopback(b *testing.B) {
	handlers := map[string]http.Handler{"a": shop(), "b": watchedShop(b)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handlers[r.URL.RawQuery].ServeHTTP(w, r) }))
	defer server.Close()
	get := func(side string) func() {
		client, url := server.Client(), server.URL+orderPath+"?"+side
		return func() {
			response, err := client.Get(url)
			if err != nil || response.StatusCode != http.StatusOK {
				b.Fatal(response, err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	}
	turns := takeTurns(b, 4, get("a"), get("b"))
	reportMedian(b, turns, "bare-ns", func(t turn) float64 { return t[0] })
	reportMedian(b, turns, "%-more", func(t turn) float64 { return 100 * (t[1]/t[0] - 1) })
}

// BenchmarkWrapper is what each wrapper adds to a mux, with no network. Its writer is like net/http's, since
// what a wrapper costs depends on what that can do. otelhttp is at its cheapest with no SDK, and then records nothing.
func BenchmarkWrapper(b *testing.B) {
	handlers := []http.Handler{shop(), watchedShop(b), otelhttp.NewHandler(shop(), "api"), otelhttp.NewHandler(shop(), "api",
		otelhttp.WithTracerProvider(sdktrace.NewTracerProvider()),
		otelhttp.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))))}
	w, request := &fullSink{sink: sink{header: http.Header{}}}, httptest.NewRequestWithContext(b.Context(), http.MethodGet, orderPath, nil)
	var sides []func()
	for _, handler := range handlers {
		sides = append(sides, func() { w.body = w.body[:0]; handler.ServeHTTP(w, request) })
	}
	turns := takeTurns(b, 20, sides...)
	reportMedian(b, turns, "added-ns", func(t turn) float64 { return t[1] - t[0] })
	reportMedian(b, turns, "%-of-otelhttp", func(t turn) float64 { return 100 * (t[1] - t[0]) / (t[2] - t[0]) })
	reportMedian(b, turns, "%-of-otelhttp-with-SDK", func(t turn) float64 { return 100 * (t[1] - t[0]) / (t[3] - t[0]) })
	b.ReportMetric(testing.AllocsPerRun(100, sides[1])-testing.AllocsPerRun(100, sides[0]), "added-allocs")
}

// fullSink has the methods of net/http's own writer. Only those of the sink are called.
type fullSink struct {
	sink
	http.Flusher
	http.Hijacker
	io.ReaderFrom
	io.StringWriter
	controls
}

type controls interface {
	FlushError() error
	CloseNotify() <-chan bool
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	EnableFullDuplex() error
}
