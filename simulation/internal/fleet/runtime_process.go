package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/messages"
)

var (
	errFatal = errors.New("a simulated fatal error")
	errStore = errors.New("a simulated outage")
)

// runtimeProcess is a whole health runtime. Its stall is a critical condition that stays DOWN.
type runtimeProcess struct {
	node   *node
	health *actors.NodeHealth
	work   *actors.Condition
	peers  *peers.Peers
}

func newRuntimeProcess(n *node, config peering.Config) (process, error) {
	w := n.world
	options, folder := w.Options, Name(n.index)
	options.ObserveOnly = options.ObserveOnly || n.ObserveOnly
	if n.Forgets {
		folder = ""
	}
	health, err := actors.New(n.name, actors.WithOptions(options), actors.WithClock(w.engine), actors.WithPostMortem(folder),
		actors.WithLogger(slog.New(slog.DiscardHandler)),
		// The global providers would keep each runtime in memory that still runs when the fleet's time is up.
		actors.WithTracerProvider(tracenoop.NewTracerProvider()), actors.WithMeterProvider(metricnoop.NewMeterProvider()))
	if err != nil {
		return nil, err
	}
	p := &runtimeProcess{node: n, health: health}
	var workErr, peersErr error
	p.work, workErr = health.AddCondition("work", actors.Critical())
	_, storeErr := health.AddSecondaryStore("cache", func(context.Context) error {
		if n.StoreOutage.Has(w.now()) {
			return errStore
		}
		return nil
	})
	if w.Network != nil {
		p.peers, _, peersErr = peers.Add(health, peers.Config{Config: config, Changed: n.hasNews})
	}
	if err := errors.Join(workErr, storeErr, peersErr); err != nil {
		return nil, err
	}
	health.Subscribe(p.changed)
	health.SetState(messages.Starting)
	health.Start()
	return p, p.work.Set(messages.Verdict{Status: messages.Up})
}

func (p *runtimeProcess) changed(event messages.Event) {
	change := event.Change
	if change == nil || p.node.process != p {
		return
	}
	if change.Path == messages.PathPeers || change.Reason == messages.ReasonPutOff || change.Reason == messages.ReasonMaintenance {
		p.node.note(Reports, string(change.Reason))
	}
	p.node.probe()
}

func (p *runtimeProcess) must(err error) { p.node.world.err = cmp.Or(p.node.world.err, err) }

func (p *runtimeProcess) serve()     { p.health.SetState(messages.Running) }
func (p *runtimeProcess) stall()     { p.must(p.work.Set(messages.Verdict{Status: messages.Down})) }
func (p *runtimeProcess) fatal()     { p.health.Fatal(messages.Origin{}, errFatal) }
func (p *runtimeProcess) drain()     { p.health.SetState(messages.Stopping) }
func (p *runtimeProcess) live() bool { return p.health.Live() }

// end closes the runtime on a goroutine of its own, since Close waits and a timer must not. Like a kill, Close leaves
// the memory of restarts as it was.
func (p *runtimeProcess) end() { p.node.world.engine.Go(func() { p.must(p.health.Close()) }) }

func (p *runtimeProcess) putOff(length time.Duration) {
	p.must(p.health.BeginMaintenance(actors.Maintenance{For: length, Reason: "simulated", NoRestart: true}))
}

func (p *runtimeProcess) digest() *peering.Digest {
	digest, drop := peering.Decode(p.peers.Digest())
	if drop != "" {
		p.must(errors.New("a node's own digest is " + string(drop)))
		return &peering.Digest{}
	}
	return digest
}

func (p *runtimeProcess) hear(m *message)  { p.peers.Receive(m.name, m.digest.Encode()) }
func (p *runtimeProcess) lose(name string) { p.peers.Lose(name) }
