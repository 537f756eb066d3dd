package routes

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// ErrTimedOut is the failure of a request that the server's own deadline has ended.
var ErrTimedOut = errors.New("the request ran past the server's timeout")

// FailsAtDeadline says that the server sends an error at the deadline of the request's context, whatever the
// handler does. The request then counts as failed, even if its handler never returns.
func (r *Request) FailsAtDeadline() { r.failsAtDeadline.Store(true) }

func (r *Request) timedOut() bool {
	return r.failsAtDeadline.Load() && errchain.Is(r.ctx.Err(), context.DeadlineExceeded)
}
