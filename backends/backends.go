// Package backends holds the options that its subpackages share. Each
// subpackage opens one driver's client, and has the health runtime watch it:
// a probe on a connection of its own, and every call that the host makes.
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

// AsPrimary lists the store under "stores", where it decides readiness. It is
// the default of every backend but etcd.
func AsPrimary() Option { return as((*actors.NodeHealth).AddStore, false) }

// AsSecondary lists the store under "secondaryStores": the node stays ready without it.
func AsSecondary() Option { return as((*actors.NodeHealth).AddSecondaryStore, true) }

// AsLeaseStore makes it a lease store, shown inside each lease group that is given it.
func AsLeaseStore() Option { return as((*actors.NodeHealth).AddLeaseStore, false) }

func as(role wiring.Role, secondary bool) Option {
	return func(c *wiring.Config) { c.Role, c.Secondary = role, secondary }
}

// WithProbe gives a watched HTTP or gRPC client a probe, which it needs only so that an outage holds the work
// that hangs in it for as long as that lasts. Have the probe go around the watched client.
func WithProbe(probe func(context.Context) error) Option {
	return func(c *wiring.Config) { c.Probe = probe }
}

// StoreOptions passes options such as [actors.Override] and [actors.Answers] to the store.
func StoreOptions(opts ...actors.ComponentOption) Option {
	return func(c *wiring.Config) { c.Store = append(c.Store, opts...) }
}

// WithOperation has the calls made with the returned context recorded under
// name, such as "append", and not under the driver's word for them. A store
// keeps 128 names, so use constants.
func WithOperation(ctx context.Context, name string) context.Context {
	return wiring.WithOperation(ctx, name)
}
