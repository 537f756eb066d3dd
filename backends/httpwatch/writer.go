package httpwatch

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/nodehealth/nodehealth/actors"
)

// follow returns the writer to give the handler, and the response that follows what the handler does with it.
func follow(w http.ResponseWriter, request *actors.Request) (http.ResponseWriter, *response) {
	_, pushes := w.(http.Pusher)
	if standard, isStandard := w.(http1); isStandard && !pushes {
		writer := &http1Writer{standard, response{request: request}}
		return writer, &writer.response
	}
	r := &response{request: request, header: w.Header()}
	return r.wrap(w), r
}

// wrap returns a writer that has the same methods as w, and reports each use to the response.
func (r *response) wrap(w http.ResponseWriter) http.ResponseWriter {
	switch inner := w.(type) {
	case http.Flusher, http.Hijacker, http.Pusher, io.ReaderFrom, io.StringWriter, controls:
	case unwrapper:
		return unwrapOnly{r.hook(w), r, inner}
	}
	return r.hook(w)
}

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
			return func(body io.Reader) (int64, error) { r.flush(); return next(body) }
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { r.flush(); next() }
		},
		FlushError: func(next httpsnoop.FlushErrorFunc) httpsnoop.FlushErrorFunc {
			return func() error { r.flush(); return next() }
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) { return r.hijacked(next()) }
		},
	})
}

type unwrapper interface{ Unwrap() http.ResponseWriter }

// unwrapOnly wraps a middleware's writer that has Unwrap and no optional method. Without unwrapOnly,
// [http.ResponseController] would unwrap past the hooks to flush, and a stream would not be recognised.
type unwrapOnly struct {
	http.ResponseWriter
	response *response
	original unwrapper
}

func (u unwrapOnly) Unwrap() http.ResponseWriter { return u.response.wrap(u.original.Unwrap()) }

// controls are the methods that only [http.ResponseController] knows.
type controls interface {
	FlushError() error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	EnableFullDuplex() error
}

// http1 is all that net/http's own writer for HTTP/1 can do.
type http1 interface {
	http.ResponseWriter
	http.Flusher
	http.Hijacker
	io.ReaderFrom
	io.StringWriter
	controls
	CloseNotify() <-chan bool
}

// http1Writer does for net/http's own writer what hook does for any writer. It saves hook's twenty allocations, which
// are a twentieth of the cost of a small request.
type http1Writer struct {
	http1
	response
}

func (w *http1Writer) Unwrap() http.ResponseWriter { return w.http1 }
func (w *http1Writer) WriteHeader(status int)      { w.begin(status); w.http1.WriteHeader(status) }
func (w *http1Writer) Flush()                      { w.flush(); w.http1.Flush() }
func (w *http1Writer) FlushError() error           { w.flush(); return w.http1.FlushError() }

// Header notes the header only when the handler asks for it, because net/http must copy a header that anyone has seen.
func (w *http1Writer) Header() http.Header {
	w.header = w.http1.Header()
	return w.header
}

func (w *http1Writer) Write(body []byte) (int, error) {
	w.write(len(body))
	return w.http1.Write(body)
}

func (w *http1Writer) WriteString(body string) (int, error) {
	w.write(len(body))
	return w.http1.WriteString(body)
}

func (w *http1Writer) ReadFrom(body io.Reader) (int64, error) {
	w.flush()
	return w.http1.ReadFrom(body)
}

func (w *http1Writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return w.hijacked(w.http1.Hijack())
}
