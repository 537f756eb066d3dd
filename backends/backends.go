// Package backends holds the options that its subpackages share. Each subpackage opens one driver's client, and has the
// health runtime watch that client as a store. The runtime probes the server on a connection of its own, and counts the
// outcome of every call that the program makes.
//
// This package links no driver.
package backends

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// An Option changes how a backend is watched.
type Option func(*wiring.Config)

// AsPrimary lists the store under "stores". The node is not ready while a primary store is down. This is the default,
// except for etcd and for HTTP and gRPC clients.
func AsPrimary() Option { return as((*actors.NodeHealth).AddStore, false) }

// AsSecondary lists the store under "secondaryStores": the node stays ready without it.
func AsSecondary() Option { return as((*actors.NodeHealth).AddSecondaryStore, true) }

// AsLeaseStore makes the store a lease store, which the report shows inside each lease group that uses it. See
// [actors.NodeHealth.AddLeaseGroup].
func AsLeaseStore() Option { return as((*actors.NodeHealth).AddLeaseStore, false) }

func as(role wiring.Role, secondary bool) Option {
	return func(c *wiring.Config) { c.Role, c.Secondary = role, secondary }
}

// WithProbe gives a watched HTTP or gRPC client a probe. The client works without one. With a probe, the runtime can
// see that the service is down, and does not restart the node for calls that hang during the outage. The probe must not
// use the watched client.
func WithProbe(probe func(context.Context) error) Option {
	return func(c *wiring.Config) { c.Probe = probe }
}

// StoreOptions passes options such as [actors.Override] and [actors.Answers] to the store.
func StoreOptions(opts ...actors.ComponentOption) Option {
	return func(c *wiring.Config) { c.Store = append(c.Store, opts...) }
}

// WithOperation returns a context whose calls are recorded under name, such as "append", in place of the driver's word
// for them. A store keeps 128 names, so use constants.
func WithOperation(ctx context.Context, name string) context.Context {
	return wiring.WithOperation(ctx, name)
}
