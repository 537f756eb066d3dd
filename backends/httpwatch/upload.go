package httpwatch

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// upload follows the body of a request that is being sent. A transport returns the body's error as if it were its
// own, but a body that cannot be read says nothing of the server. In a proxy, any stranger can send such a body.
type upload struct {
	io.ReadCloser
	reading, failed, closed atomic.Bool
}

// followUpload returns the request to send. The upload is nil if there is no body, or if the request has GetBody. A
// body with GetBody is usually in memory, and net/http sends it faster if it is not wrapped.
func followUpload(r *http.Request) (*http.Request, *upload) {
	if r.Body == nil || r.Body == http.NoBody || r.GetBody != nil {
		return r, nil
	}
	sent, body := *r, &upload{ReadCloser: r.Body}
	sent.Body = body
	return &sent, body
}

func (u *upload) Read(into []byte) (int, error) {
	u.reading.Store(true)
	defer u.reading.Store(false)
	n, err := u.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) && !u.closed.Load() { // a transport closes the body when the server fails
		u.failed.Store(true)
	}
	return n, err
}

func (u *upload) Close() error {
	u.closed.Store(true)
	return u.ReadCloser.Close()
}

// ruined reports whether the body has failed, or the caller's time ran out while the transport waited for the body.
func (u *upload) ruined(r *http.Request) bool {
	return u != nil && (u.reading.Load() && wiring.Over(r.Context()) || u.failed.Load())
}
