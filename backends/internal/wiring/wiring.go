// Package wiring is what the backends do alike: add a store, and name and judge a call.
package wiring

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
)

// Role is the method of the runtime that adds the store.
type Role func(*actors.NodeHealth, string, func(context.Context) error, ...actors.ComponentOption) (*actors.Store, error)

// Config is the sum of a backend's options.
type Config struct {
	Role                       Role
	Secondary                  bool // the role is that of a secondary store
	Store, Topic, Subscription []actors.ComponentOption
	TopicPrefix, ProbeDatabase string
	ProbeConnector             driver.Connector
	// Probe is the host's own, for a dependency. It may be nil.
	Probe func(context.Context) error
	// Audit, if set, runs after the server has answered a probe, and its error fails that probe. It is for trouble that
	// another connection would not cure, such as a host's client that is closed for good.
	Audit func(context.Context) error
}

// Apply returns the config that opts describe.
func Apply[Option ~func(*Config)](opts []Option) Config {
	config := Config{Role: (*actors.NodeHealth).AddStore}
	for _, opt := range opts {
		opt(&config)
	}
	return config
}

// AddStore adds a store that prober probes. Removing the store closes the prober.
func (c Config) AddStore(h *actors.NodeHealth, name string, prober *probe.Prober) (*actors.Store, error) {
	audited := func(ctx context.Context) error {
		if err := prober.Probe(ctx); err != nil || c.Audit == nil {
			return err
		}
		return c.Audit(ctx)
	}
	return c.Role(h, name, audited, append([]actors.ComponentOption{actors.OnRemove(prober.Close)}, c.Store...)...)
}

// AddDependency adds a store that is another service. It is secondary unless an option says otherwise.
func AddDependency[Option ~func(*Config)](h *actors.NodeHealth, name string, opts []Option) (*actors.Store, error) {
	if h == nil {
		return nil, fmt.Errorf("dependency %q: the health runtime is nil", name)
	}
	c := Apply(append([]Option{func(c *Config) { c.Role = (*actors.NodeHealth).AddSecondaryStore }}, opts...))
	return c.Role(h, name, c.Probe, append([]actors.ComponentOption{actors.Dependency()}, c.Store...)...)
}

type operationKey struct{}

// WithOperation names the calls that are made with the returned context.
func WithOperation(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, operationKey{}, name)
}

// Operation returns the name that the host gave a call, or else the driver's.
func Operation(ctx context.Context, drivers string) string {
	if name, ok := ctx.Value(operationKey{}).(string); ok {
		return name
	}
	return drivers
}

// ErrRuined is recorded for a call that the caller's own input ruined, however long the call took. A plain
// cancellation will not do: after a second, the runtime takes it for a caller that gave up on the store.
var ErrRuined = store.ErrRuined

// Over reports whether ctx has ended. A call that starts with such a context cannot reach the store. Over also compares
// the deadline, because a socket's deadline can fire before ctx notices its own.
func Over(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

// Cancelled reports whether the caller withdrew, whatever error the driver made of that.
func Cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// Outcome is what an error says about the store. Each backend has a [Table] of them for its server's errors.
type Outcome uint8

// The outcomes.
const (
	Failure  Outcome = iota // the server could not do the work
	Answer                  // the server did the work and said no, or the caller lost a race
	Doubtful                // the server or the caller may be at fault
	Ruined                  // the caller's input was refused before any work was tried
)

// Of returns what to record for an error with this outcome.
func (o Outcome) Of(err error) error {
	switch o {
	case Answer:
		return nil
	case Doubtful:
		return actors.Doubtful(err)
	case Ruined:
		return ErrRuined
	default:
		return err
	}
}

// A Table lists a server's errors, or their codes, under their outcomes.
type Table[Key any] [Ruined + 1][]Key

// Find returns the outcome of the first key that matches. If no key matches, the outcome is Doubtful.
func (t Table[Key]) Find(matches func(Key) bool) (_ Outcome, listed bool) {
	for outcome, keys := range t {
		if slices.ContainsFunc(keys, matches) {
			return Outcome(outcome), true
		}
	}
	return Doubtful, false
}

// ByPrefix returns the outcome of the longest key that text starts with, or else Doubtful.
func ByPrefix(table Table[string], text string) Outcome {
	found, longest := Doubtful, 0
	for outcome, prefixes := range table {
		for _, prefix := range prefixes {
			if len(prefix) > longest && strings.HasPrefix(text, prefix) {
				found, longest = Outcome(outcome), len(prefix)
			}
		}
	}
	return found
}

func (o Outcome) String() string { return [...]string{"failure", "answer", "doubtful", "ruined"}[o] }
