package store

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// The calls in this file do not go through the pool: a lease must not lapse because deposits are queueing.

// ErrLeaseTaken says that another member holds the lease.
var ErrLeaseTaken = errors.New("another member holds the lease")

const leaseSubjects = "$KV." + LeaseBucket + "."

func leaseKey(partition int) string  { return "partition." + strconv.Itoa(partition) }
func memberKey(member string) string { return "member." + hex.EncodeToString([]byte(member)) }

// Announce makes member one of the members, for LeaseTTL.
func (s *Store) Announce(ctx context.Context, member string) error {
	_, err := s.writeLeases(ctx, func(ctx context.Context, leases jetstream.KeyValue) (uint64, error) {
		return leases.Put(ctx, memberKey(member), []byte(member))
	})
	return err
}

// Withdraw removes member from the members.
func (s *Store) Withdraw(ctx context.Context, member string) error {
	return s.remove(ctx, memberKey(member))
}

// Members returns the members, sorted. It asks for the bucket's subjects, because listing the bucket's keys
// would create a consumer each time.
func (s *Store) Members(ctx context.Context) ([]string, error) {
	return direct(ctx, s, func(ctx context.Context, opened *handles) (members []string, _ error) {
		info, err := opened.leaseStream.Info(ctx, jetstream.WithSubjectFilter(leaseSubjects+"member.*"))
		if err != nil {
			return nil, err
		}
		for subject := range info.State.Subjects {
			member, err := valueOf(ctx, opened.leases, strings.TrimPrefix(subject, leaseSubjects))
			if err != nil {
				return nil, err
			}
			if member != "" {
				members = append(members, member)
			}
		}
		slices.Sort(members)
		return members, nil
	})
}

// Holder returns the member that holds a partition's lease, or "".
func (s *Store) Holder(ctx context.Context, partition int) (string, error) {
	return direct(ctx, s, func(ctx context.Context, opened *handles) (string, error) {
		return valueOf(ctx, opened.leases, leaseKey(partition))
	})
}

// Acquire takes a lease that is free, or that is still in this member's name, as after a restart.
func (s *Store) Acquire(ctx context.Context, partition int, member string) (revision uint64, err error) {
	return s.writeLeases(ctx, func(ctx context.Context, leases jetstream.KeyValue) (uint64, error) {
		entry, err := leases.Get(ctx, leaseKey(partition))
		switch {
		case errors.Is(err, jetstream.ErrKeyNotFound):
			return leases.Create(ctx, leaseKey(partition), []byte(member))
		case err != nil:
			return 0, err
		case string(entry.Value()) != member:
			return 0, ErrLeaseTaken
		}
		return leases.Update(ctx, leaseKey(partition), []byte(member), entry.Revision())
	})
}

// Renew extends a lease that is still at the given revision.
func (s *Store) Renew(ctx context.Context, partition int, member string, held uint64) (revision uint64, err error) {
	return s.writeLeases(ctx, func(ctx context.Context, leases jetstream.KeyValue) (uint64, error) {
		return leases.Update(ctx, leaseKey(partition), []byte(member), held)
	})
}

// Release frees a lease that is still at the given revision. It is no error if another member has taken the lease.
func (s *Store) Release(ctx context.Context, partition int, held uint64) error {
	return ignoring(ErrLeaseTaken, s.remove(ctx, leaseKey(partition), jetstream.LastRevision(held)))
}

func (s *Store) remove(ctx context.Context, key string, conditions ...jetstream.KVDeleteOpt) error {
	_, err := s.writeLeases(ctx, func(ctx context.Context, leases jetstream.KeyValue) (uint64, error) {
		return 0, leases.Delete(ctx, key, conditions...)
	})
	return err
}

func (s *Store) writeLeases(ctx context.Context, write func(context.Context, jetstream.KeyValue) (uint64, error)) (uint64, error) {
	revision, err := direct(ctx, s, func(ctx context.Context, opened *handles) (uint64, error) { return write(ctx, opened.leases) })
	return revision, conflictAs(ErrLeaseTaken, err)
}
