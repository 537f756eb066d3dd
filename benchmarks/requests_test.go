package benchmarks

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/alexliesenfeld/health"
	"github.com/stretchr/testify/require"
)

var ok = []byte("ok")

// sink is a ResponseWriter that copies the body, as a connection would, and allocates nothing.
type sink struct {
	header http.Header
	status int
	body   []byte
}

func (s *sink) Header() http.Header    { return s.header }
func (s *sink) WriteHeader(status int) { s.status = status }

func (s *sink) Write(p []byte) (int, error) {
	s.body = append(s.body, p...)
	return len(p), nil
}

func serve(b *testing.B, handler http.Handler, target string) {
	request, w := httptest.NewRequest(http.MethodGet, target, nil), &sink{header: http.Header{}, status: http.StatusOK}
	runtime.GC() // the garbage of the set-up is not the handler's
	b.ReportAllocs()
	for b.Loop() {
		w.body = w.body[:0]
		handler.ServeHTTP(w, request)
	}
	require.Equal(b, http.StatusOK, w.status)
	require.NotEmpty(b, w.body)
}

// constant writes the same headers and body as /readyz, and looks at nothing.
func constant(*testing.B, int) served {
	plainText, noStore := []string{"text/plain; charset=utf-8"}, []string{"no-store"}
	return served{stop: func() {}, status: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		header := w.Header()
		header["Content-Type"], header["Cache-Control"] = plainText, noStore
		_, _ = w.Write(ok)
	})}
}

// bodyOnly sets no header at all, which /readyz cannot do without.
func bodyOnly(*testing.B, int) served {
	return served{stop: func() {}, status: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ok) })}
}

type contender struct {
	name    string
	library library
	most    int // checks; the peers take minutes to set up more
}

// each runs a benchmark on the contenders that can have so many checks. Each is set up once for all of -count.
func each(b *testing.B, count int, contenders []contender, measure func(*testing.B, served)) {
	for _, c := range contenders {
		if count > c.most {
			continue
		}
		var ready *served
		b.Run(fmt.Sprintf("checks=%d/with=%s", count, c.name), func(b *testing.B) {
			if ready == nil {
				ready = new(c.library(b, count))
			}
			measure(b, *ready)
		})
		if ready != nil {
			ready.stop()
		}
	}
}

func BenchmarkReadyz(b *testing.B) {
	for _, count := range []int{10, 1000, 10_000, 100_000} {
		each(b, count, []contender{
			{"nodehealth", withNodehealth, 100_000},
			{"constant", constant, 100_000},
			{"body-only", bodyOnly, 10},
			{"sundheit", withSundheit, 10_000},
			{"alexliesenfeld", withAlexliesenfeld(health.WithDisabledDetails()), 10_000},
			{"kubernetes", withKubernetes, 10_000},
			{"hellofresh", withHellofresh, 10_000},
		}, func(b *testing.B, s served) { serve(b, s.status, "/readyz") })
	}
}
