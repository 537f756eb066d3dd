package httpwatch

import (
	"bufio"
	"fmt"
	"net"
	"net/http"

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

func (r *response) flush() { r.write(buffered) }

func (r *response) hijacked(conn net.Conn, buffer *bufio.ReadWriter, err error) (net.Conn, *bufio.ReadWriter, error) {
	if err == nil {
		r.request.Streaming()
	}
	return conn, buffer, err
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
