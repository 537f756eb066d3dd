package ownership

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
)

// lease is this node's hold on one partition.
type lease struct {
	store     *store.Store
	member    string
	partition int

	writing  *semaphore.Weighted // allows one write at a time, because each write needs the revision of the last
	revision uint64
	expires  atomic.Pointer[time.Time] // counted from before the write, so the lease ends here no later than on the server
}

func (l *lease) held() bool {
	expires := l.expires.Load()
	return expires != nil && time.Now().Before(*expires)
}

// move takes the lease if it is wanted and free, and gives it up if it is held and not wanted.
func (l *lease) move(ctx context.Context, wanted bool) error {
	if l.held() == wanted || ctx.Err() != nil {
		return ctx.Err()
	}
	if wanted {
		return l.extend(ctx, func() (uint64, error) { return l.store.Acquire(ctx, l.partition, l.member) })
	}
	if err := l.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.writing.Release(1)
	l.expires.Store(nil)
	return l.store.Release(ctx, l.partition, l.revision)
}

func (l *lease) renew(ctx context.Context) error {
	if !l.held() {
		return nil
	}
	return l.extend(ctx, func() (uint64, error) { return l.store.Renew(ctx, l.partition, l.member, l.revision) })
}

// extend holds the lease for another LeaseTTL if write succeeds. A lease that another member has taken is no error.
func (l *lease) extend(ctx context.Context, write func() (uint64, error)) error {
	if err := l.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.writing.Release(1)
	expires := time.Now().Add(store.LeaseTTL)
	revision, err := write()
	if errors.Is(err, store.ErrLeaseTaken) {
		l.expires.Store(nil)
		return nil
	}
	if err == nil {
		l.revision = revision
		l.expires.Store(&expires)
	}
	return err
}
