// Package store is all that the ledger keeps in NATS JetStream: the journal, the leases, the
// projected balances and the incoming payments.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
)

// The streams and buckets.
const (
	EventStream   = "LEDGER_EVENTS"
	PaymentStream = "LEDGER_PAYMENTS"
	LeaseBucket   = "ledger_leases"
	BalanceBucket = "ledger_balances"
)

const (
	// Format is the version of all that is stored.
	Format = "1"
	// FormatKey is where it stands in the journal's metadata.
	FormatKey = "ledger.format"

	// CallTimeout bounds each call to NATS.
	CallTimeout = 2 * time.Second
	// LeaseTTL is how long a lease or a membership lasts unless it is renewed.
	LeaseTTL = 4 * time.Second

	openTimeout = 5 * CallTimeout
)

// Why a store cannot be used.
var (
	ErrNotOpen  = errors.New("NATS has not answered yet")
	ErrLinkLost = errors.New("the connection to NATS was lost before it answered")
	ErrFormat   = errors.New("the stored data is not in this ledger's format")
)

// Clients are the ways to JetStream, one for each thing that is stored, so that the calls to each
// can be counted apart. They may all be the same.
type Clients struct {
	Events, Leases, Balances, Payments jetstream.JetStream
}

// Store is the ledger's data. Until Open has succeeded, its calls return ErrNotOpen.
type Store struct {
	clients Clients
	pool    *work.Pool
	opened  atomic.Pointer[handles]
	link    atomic.Pointer[link]
}

type handles struct {
	events      jetstream.Stream
	leases      jetstream.KeyValue
	leaseStream jetstream.Stream
	balances    jetstream.KeyValue
}

// New returns a store whose calls, except those on leases, go through pool.
func New(clients Clients, pool *work.Pool) *Store {
	s := &Store{clients: clients, pool: pool}
	s.link.Store(newLink())
	return s
}

// IsOpen reports whether Open has succeeded.
func (s *Store) IsOpen() bool { return s.opened.Load() != nil }

// Open creates the streams and buckets that are missing. It changes nothing in data of another format.
func (s *Store) Open(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()

	var opened handles
	opened.events, err = openStream(ctx, s.clients.Events, jetstream.StreamConfig{
		Name: EventStream, Subjects: []string{eventSubjects + ".>"}, Metadata: map[string]string{FormatKey: Format},
	})
	if err != nil {
		return err
	}
	if found := opened.events.CachedInfo().Config.Metadata[FormatKey]; found != Format {
		return fmt.Errorf("%w: stream %s has format %q, and this ledger knows only %q", ErrFormat, EventStream, found, Format)
	}
	// The TTL is the bucket's, since an update drops that of a key.
	opened.leases, err = openBucket(ctx, s.clients.Leases, jetstream.KeyValueConfig{Bucket: LeaseBucket, TTL: LeaseTTL})
	if err != nil {
		return err
	}
	opened.leaseStream, err = s.clients.Leases.Stream(ctx, "KV_"+LeaseBucket)
	if err != nil {
		return fmt.Errorf("open bucket %s: %w", LeaseBucket, err)
	}
	opened.balances, err = openBucket(ctx, s.clients.Balances, jetstream.KeyValueConfig{Bucket: BalanceBucket})
	if err != nil {
		return err
	}
	// The projection's consumers are all there from the start, so that their lag can be read.
	for partition := range bank.Partitions {
		if _, err := eventFeed(ctx, opened.events, partition); err != nil {
			return fmt.Errorf("open consumer %s: %w", ProjectionConsumer(partition), err)
		}
	}
	if err := s.CreatePayments(ctx); err != nil {
		return err
	}
	s.opened.Store(&opened)
	return nil
}

func openStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	_, err = js.CreateStream(ctx, config)
	if err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		stream, err = js.Stream(ctx, config.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", config.Name, err)
	}
	return stream, nil
}

func openBucket(ctx context.Context, js jetstream.JetStream, config jetstream.KeyValueConfig) (bucket jetstream.KeyValue, err error) {
	_, err = js.CreateKeyValue(ctx, config)
	if err == nil || errors.Is(err, jetstream.ErrBucketExists) {
		bucket, err = js.KeyValue(ctx, config.Bucket)
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", config.Bucket, err)
	}
	return bucket, nil
}
