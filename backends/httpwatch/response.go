package httpwatch

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/ownresponse"
)

// buffered is how much net/http holds back before it sends anything.
const buffered = 2048

// response follows what a handler does with its ResponseWriter, which is for one goroutine at a time.
type response struct {
	request *actors.Request
	header  http.Header
	status  int
	written int
}

func (r *response) wrap(w http.ResponseWriter) http.ResponseWriter {
	switch inner := w.(type) {
	case http.Flusher, http.Hijacker, http.Pusher, io.ReaderFrom, io.StringWriter,
		interface{ FlushError() error }, interface{ SetWriteDeadline(time.Time) error }, interface{ EnableFullDuplex() error }:
	case unwrapper:
		return unwrapOnly{r.hook(w), r, inner}
	}
	return r.hook(w)
}

type unwrapper interface{ Unwrap() http.ResponseWriter }

// unwrapOnly stands for the writer of middleware that leaves all else to [http.ResponseController]. That would
// flush behind the hooks' back, and a stream would not be known for one.
type unwrapOnly struct {
	http.ResponseWriter
	response *response
	original unwrapper
}

func (u unwrapOnly) Unwrap() http.ResponseWriter { return u.response.wrap(u.original.Unwrap()) }

func (r *response) hook(w http.ResponseWriter) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) { r.begin(status); next(status) }
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(body []byte) (int, error) { r.write(len(body)); return next(body) }
		},
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc {
			return func(body string) (int, error) { r.write(len(body)); return next(body) }
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(body io.Reader) (int64, error) { r.write(buffered); return next(body) }
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { r.write(buffered); next() }
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffer, err := next()
				if err == nil {
					r.request.Streaming()
				}
				return conn, buffer, err
			}
		},
	})
}

// begin keeps the first status that is more than a hint.
func (r *response) begin(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
		r.ignoreIfOurs()
	}
}

// write is called first, since a write to a slow client may not return for long.
func (r *response) write(length int) {
	r.begin(http.StatusOK)
	r.request.Moved()
	if r.written < buffered {
		if r.written += length; r.written >= buffered {
			r.request.Streaming()
		}
	}
}

func (r *response) ignoreIfOurs() {
	if ownresponse.Is(r.header) {
		r.request.Ignore()
	}
}

func (r *response) failure() error {
	if isServerError(r.status) {
		return statusError(r.status)
	}
	return nil
}

// isServerError leaves out the two statuses that refuse a caller's choice of method or of protocol.
func isServerError(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported
}

// statusError stands for a response that is a failure.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the answer was %d %s", int(e), http.StatusText(int(e)))
}
