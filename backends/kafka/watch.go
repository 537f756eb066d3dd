package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// watch holds the components of one client, and the parts that record its calls.
type watch struct {
	cluster             *cluster
	store               *actors.Store
	produce             *producer
	fetch               *actors.Operation
	fetches             refusals
	commit, transaction exchange
	group               *group
	forget              func() bool // stops watching the context of kgo.WithContext; nil if there is none
}

// open adds the components first, since the driver starts to report as soon as it is built.
func open[Driver any](h *actors.NodeHealth, name, brokers string, driverOpts []kgo.Opt, opts []backends.Option,
	build func(...kgo.Opt) (*Driver, error),
) (*Driver, *watch, error) {
	seeds, err := connstring.Parse(brokers, connstring.List(checkBroker))
	if err != nil {
		return nil, nil, err
	}
	driverOpts = append(slices.Clip(driverOpts), kgo.SeedBrokers(seeds...))
	host, err := inspect(driverOpts)
	if err != nil {
		return nil, nil, err
	}
	wired := wiring.Apply(opts)
	w := &watch{cluster: &cluster{seeds: seeds, built: make(chan struct{})}}
	w.produce = newProducer(w.cluster)
	wired.Store, wired.Audit = slices.Insert(wired.Store, 0, actors.ExplainedBy(w.produce.explain)), w.produce.id.audit
	w.store, err = wired.AddStore(h, name, probe.New(w.cluster.routes))
	if err != nil {
		return nil, nil, err
	}
	w.produce.store, w.fetch = w.store, w.store.Operation("fetch")
	w.commit, w.transaction = exchange{store: w.store, name: "commit"}, exchange{store: w.store, name: "transaction"}
	w.group = &group{settings: host, cluster: w.cluster}

	driverOpts = append(driverOpts, kgo.WithHooks(w, w.produce), kgo.WithLogger(driverLog{host.logger, w}))
	if host.group != "" {
		if err := w.group.add(h, wired); err != nil {
			w.remove()
			return nil, nil, err
		}
		driverOpts = append(driverOpts, kgo.WithHooks(w.group), kgo.OnPartitionsAssigned(w.group.assigned))
	}
	driver, err := build(driverOpts...)
	if err != nil {
		w.remove()
		return nil, nil, err
	}
	return driver, w, nil
}

func (w *watch) remove() {
	if w.forget != nil {
		w.forget()
	}
	w.group.remove()
	w.store.Remove()
	w.cluster.close()
}

func (w *watch) OnNewClient(client *kgo.Client) {
	w.cluster.imitate(client)
	w.fetches.lapse = lapseOf(client)
	if life, ok := client.OptValue(kgo.WithContext).(context.Context); ok {
		w.forget = context.AfterFunc(life, w.group.stop)
	}
}

func (w *watch) OnClientClosed(*kgo.Client) { w.remove() }

// OnFetchBatchRead records the success of a fetch. A poll proves nothing, because it may hand out what was read long
// ago.
func (w *watch) OnFetchBatchRead(_ kgo.BrokerMetadata, topic string, partition int32, _ kgo.FetchBatchMetrics) {
	w.fetches.clear(place{topic: topic, partition: partition})
	if !w.produce.id.lost() { // with a lost id the probe must run, and a success would prevent that
		w.fetch.Record(nil)
	}
}

// fetchRefused notes a refusal that the driver does not return from the poll.
func (w *watch) fetchRefused(at place, err error) {
	counts := w.fetches.note(at, err)
	if counts {
		recordRefusal(w.fetch, refusal{at: at, err: err}.error())
	}
}

func (w *watch) polled(fetches kgo.Fetches) kgo.Fetches {
	if err := firstFailure(fetches); err != nil {
		recordRefusal(w.fetch, err)
	}
	return fetches
}
