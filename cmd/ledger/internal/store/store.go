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
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/queue"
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
	// FormatKey is the key of that version in the journal's metadata.
	FormatKey = "ledger.format"

	// CallTimeout bounds each call to NATS.
	CallTimeout = 2 * time.Second
	// LeaseTTL is how long a lease or a membership lasts unless it is renewed.
	LeaseTTL = 4 * time.Second

	openTimeout = 5 * CallTimeout
)

// ErrFormat says that another version of the ledger has written the data.
var ErrFormat = errors.New("the stored data is not in this ledger's format")

var (
	errNotOpen  = errors.New("NATS has not answered yet")
	errLinkLost = errors.New("the connection to NATS was lost before it answered")
)

// Clients holds one JetStream client for each thing that is stored, so that the calls to each thing can be counted
// apart. One client may serve for all.
type Clients struct {
	Events, Leases, Balances, Payments jetstream.JetStream
}

// Store is the ledger's data. Until Open has succeeded, its calls fail.
type Store struct {
	clients Clients
	pool    *queue.Pool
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
func New(clients Clients, pool *queue.Pool) *Store {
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
	// The TTL is set on the bucket, because an update of a key drops the key's own TTL.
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
			return fmt.Errorf("open consumer %s: %w", projectionConsumer(partition), err)
		}
	}
	if err := s.CreatePayments(ctx); err != nil {
		return err
	}
	s.opened.Store(&opened)
	return nil
}

func openStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	_, err := js.CreateStream(ctx, config)
	return lookUp(ctx, "stream", config.Name, js.Stream, ignoring(jetstream.ErrStreamNameAlreadyInUse, err))
}

func openBucket(ctx context.Context, js jetstream.JetStream, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	_, err := js.CreateKeyValue(ctx, config)
	return lookUp(ctx, "bucket", config.Bucket, js.KeyValue, ignoring(jetstream.ErrBucketExists, err))
}

// lookUp finds a stream or a bucket, unless its creation has failed with err.
func lookUp[Found any](ctx context.Context, noun, name string, find func(context.Context, string) (Found, error), err error) (found Found, _ error) {
	if err == nil {
		found, err = find(ctx, name)
	}
	if err != nil {
		return found, fmt.Errorf("open %s %s: %w", noun, name, err)
	}
	return found, nil
}
