package httpwatch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
	"github.com/nodehealth/nodehealth/internal/ownresponse"
)

// buffered is how much net/http holds back before it sends anything.
const buffered = 2048

// response follows what a handler does with its ResponseWriter, which is for one goroutine at a time.
type response struct {
	request   *actors.Request
	header    http.Header
	status    int
	written   int
	heldBack  bool // nothing reaches the caller until the handler returns
	takenOver bool
}

// begin keeps the first final status. A 1xx status is not final.
func (r *response) begin(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
		if ownresponse.Is(r.header) {
			r.request.Ignore()
		}
		if status == http.StatusServiceUnavailable && evidence.Here().CalledByTimeoutHandler() {
			(*routes.Request)(r.request).LeavesHandlerBehind()
		}
	}
}

// write notes a write before it happens, because a write to a slow client may take long to return.
func (r *response) write(length int) {
	r.begin(http.StatusOK)
	r.request.Moved()
	if r.written < buffered && !r.heldBack {
		r.written += length
		if r.written >= buffered {
			r.request.Streaming()
		}
	}
}

func (r *response) flush() { r.write(buffered) }

func (r *response) hijacked(conn net.Conn, buffer *bufio.ReadWriter, err error) (net.Conn, *bufio.ReadWriter, error) {
	if err == nil {
		r.takenOver = true
		r.request.Streaming()
	}
	return conn, buffer, err
}

// failure judges a handler that has returned.
func (r *response) failure(ctx context.Context) error {
	switch {
	case isServerError(r.status):
		return statusError(r.status)
	case r.status == 0 && !r.takenOver && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return routes.ErrTimedOut // the handler gave up, and left the response to the middleware that set the deadline
	default:
		return nil
	}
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
