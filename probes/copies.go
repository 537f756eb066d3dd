package probes

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxMakers is how many copies are made at once. The limit leaves cores to the host, and to /readyz and /livez.
	maxMakers = 2
	// turnWait is how long a request waits for its turn to make a copy.
	turnWait = 10 * time.Second
	// maxHeld is how many bytes of large copies may be on their way to clients.
	maxHeld = 128 << 20
)

// copies bounds the answers that are read afresh for each request: histories, errors and logs. Such a copy can
// be many megabytes, and a slow client keeps the copy in memory.
type copies struct {
	makers, held *semaphore.Weighted
}

func newCopies() copies {
	return copies{makers: semaphore.NewWeighted(maxMakers), held: semaphore.NewWeighted(maxHeld)}
}

func (c copies) send(w http.ResponseWriter, r *http.Request, build func() answer) {
	made, ok := c.makeInTurn(r.Context(), build)
	if size := int64(min(made.size(), maxHeld)); ok && size >= largeBody {
		ok = c.held.TryAcquire(size)
		if ok {
			defer c.held.Release(size)
		}
	}
	if !ok {
		w.Header().Set("Retry-After", "5")
		refuse(w, http.StatusServiceUnavailable, "too many other clients are reading histories; try again")
		return
	}
	made.send(w, r)
}

func (c copies) makeInTurn(ctx context.Context, build func() answer) (answer, bool) {
	ctx, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	if c.makers.Acquire(ctx, 1) != nil {
		return answer{}, false
	}
	defer c.makers.Release(1)
	return build(), true
}
