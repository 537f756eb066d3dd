// Package model is the host that scenarios drive. It uses the runtime through its public API, and does
// only what the steps say: a store's fault wedges nothing by itself.
package model

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Host is a node with a health runtime, which it leaves for a step to start.
type Host struct {
	World   *fake.World
	Health  *actors.NodeHealth
	Witness Witness // nobody, unless it is replaced before the first step

	node                scenario.Node
	storePaths          map[string][]string
	dispatcher, drivers *queue
	stacks              stacks
	wedged              map[string]bool   // the runtime's own actors, by path
	present             map[string]func() // how to remove each component, by path
	probes              int               // begun so far
	harm                *Harm

	stores        map[string]*store // by path
	groups        map[string]*group
	topics        map[string]*actors.Topic
	subscriptions map[string]*subscription
	contexts      map[string]*commands
	actors        map[string]*kind
	conditions    map[string]*condition
	supervisors   map[string]*supervisor
	servers       map[string]*server
	jobs          map[string]*job
	listeners     map[string]*listener
	loops         map[string]*loop
	unwired       *piece // a goroutine that nothing watches, while it waits on a mutex
}

// New builds a scenario's node. Close it.
func New(s scenario.Scenario, extra ...actors.Option) (*Host, error) {
	world := fake.NewWorld(s.Seed)
	options := []actors.Option{
		actors.WithOptions(s.Options), actors.WithClock(world.Engine), actors.WithLogger(slog.New(slog.DiscardHandler)),
		// The global providers would change the run, and keep each runtime that was not closed in memory.
		actors.WithTracerProvider(tracenoop.NewTracerProvider()), actors.WithMeterProvider(metricnoop.NewMeterProvider()),
	}
	health, err := actors.New(s.Node.Name(), append(options, extra...)...)
	if err != nil {
		world.Close()
		return nil, err
	}
	h := &Host{
		World: world, Health: health, Witness: nobody{}, node: s.Node, storePaths: s.Node.StorePaths(),
		stacks: stacks{blocked: map[string]*piece{}}, wedged: map[string]bool{},
		present: map[string]func(){}, stores: map[string]*store{}, groups: map[string]*group{},
		topics: map[string]*actors.Topic{}, subscriptions: map[string]*subscription{}, contexts: map[string]*commands{},
		actors: map[string]*kind{}, conditions: map[string]*condition{}, supervisors: map[string]*supervisor{},
		servers: map[string]*server{}, jobs: map[string]*job{}, listeners: map[string]*listener{}, loops: map[string]*loop{},
	}
	world.Model(&h.stacks)
	if err := h.build(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) build() error {
	h.Health.SetStandby(h.node.Standby)
	h.Health.SetState(cmp.Or(h.node.State, messages.Running))
	if err := h.addQueues(); err != nil {
		return err
	}
	for _, context := range append([]scenario.Context{{Name: scenario.DefaultContext}}, h.node.Contexts...) {
		if _, err := h.commands(context.Name); err != nil {
			return err
		}
	}
	if h.node.Process {
		if _, err := h.Health.AddProcess(h.criticalIfListed(messages.PathProcess)); err != nil {
			return err
		}
	}
	for _, path := range h.node.Components() {
		if err := h.add(path); err != nil {
			return err
		}
	}
	return h.addSystem()
}

// add registers a declared component as it was at time zero, unless it is there. What is outside the
// process, a store's fault or a log's lag, stays as it is.
func (h *Host) add(path string) (err error) {
	if h.present[path] != nil {
		return nil
	}
	var remove func()
	switch parent, name, _ := strings.Cut(path, "/"); parent {
	case messages.PathStores:
		remove, err = h.addStore(path, name, h.node.Stores, h.Health.AddStore)
	case messages.PathSecondaryStores:
		remove, err = h.addStore(path, name, h.node.SecondaryStores, h.Health.AddSecondaryStore)
	case scenario.LeaseStores:
		remove, err = h.addStore(path, name, []scenario.Store{{Name: name}}, h.Health.AddLeaseStore)
	case messages.PathOwnership:
		remove, err = h.addGroup(name)
	case messages.PathTopics:
		remove, err = h.addTopic(name)
	case messages.PathSubscriptions:
		remove, err = h.addSubscription(name)
	case messages.PathActors:
		remove, err = h.addActor(name)
	case messages.PathConditions:
		remove, err = h.addCondition(name)
	case messages.PathSupervisors:
		remove, err = h.addSupervisor(name)
	case messages.PathRoutes:
		remove, err = h.addServer(name)
	case messages.PathJobs:
		remove, err = h.addJob(name)
	case messages.PathListeners:
		remove, err = h.addListener(name)
	case messages.PathLoops:
		remove, err = h.addLoop(name)
	default:
		err = fmt.Errorf("unknown target %q", path)
	}
	h.present[path] = remove
	return err
}

// wiring gives the options of some work. It adds the stores that those name, if their turn has not come yet.
func (h *Host) wiring(work scenario.Wiring) (options []actors.ComponentOption, err error) {
	if len(work.Options) > 0 { // even one that changes nothing gives a context a clock of its own
		options = append(options, actors.Override(work.Options.Apply))
	}
	if work.Critical {
		options = append(options, actors.Critical())
	}
	if work.WaitsOn == nil {
		return options, nil
	}
	var stores []*actors.Store
	for _, name := range *work.WaitsOn {
		if len(h.storePaths[name]) == 0 {
			return nil, fmt.Errorf("unknown store %q", name)
		}
		if h.storeCalled(name) == nil {
			if err := h.add(h.storePaths[name][0]); err != nil {
				return nil, err
			}
		}
		stores = append(stores, h.storeCalled(name).handle)
	}
	return append(options, actors.WaitsOn(stores...)), nil
}

func (h *Host) criticalIfListed(path string) actors.ComponentOption {
	if slices.Contains(h.node.Critical, path) {
		return actors.Critical()
	}
	return actors.ComponentOption{}
}

func (h *Host) remove(path string) {
	if remove := h.present[path]; remove != nil {
		delete(h.present, path)
		remove()
	}
}

// Close ends the run, and leaves no goroutine.
func (h *Host) Close() {
	for _, k := range h.actors {
		k.dispose()
	}
	h.World.Close()
}
