// Package model is the host that scenarios drive. It uses the runtime through its public API, and does
// only what the steps say: a store's fault blocks no work unless a step blocks that work too.
package model

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Host is a simulated node with a health runtime. The caller starts the runtime.
type Host struct {
	World   *fake.World
	Health  *actors.NodeHealth
	Witness Witness // ignores every call, unless it is replaced before the first step

	node       scenario.Node
	declared   map[string]*scenario.Component // by path
	storePaths map[string][]string            // by name
	system     *actor.ActorSystem             // that is watched as a whole, or nil

	components map[string]*component // the latest at each path, even if a step has removed it
	queues     map[string]*queue     // by name as work
	unwired    *piece                // a goroutine that nothing watches, while it waits on a mutex

	stacks stacks
	wedged map[string]bool // the paths of the runtime's own actors that are held
	probes int             // begun so far
	harm   *Harm
}

// component is what the host knows of any component that it has added.
type component struct {
	*scenario.Component
	host    *Host
	path    string
	options []actors.ComponentOption // that the declaration asks for
	part    part                     // while the component is being added: the part that it replaces, or nil
	removed bool

	// life ends when another component is added at the same path. That releases all of this one's blocked work.
	life    context.Context
	endLife func()
}

// part is the host's side of one component. It embeds the runtime's handle, whose Remove it offers.
type part interface {
	do(scenario.Step) error
	Remove()
}

// adders has, for each kind, the function that adds such a component to the runtime.
var adders = map[*scenario.Kind]func(*component) (part, error){
	scenario.Dispatchers: addQueue, scenario.Pools: addQueue,
	scenario.Stores: addStore, scenario.SecondaryStores: addStore, scenario.LeaseStores: addStore,
	scenario.Actors: addActors, scenario.SystemActors: addActors, scenario.CommandGroups: addCommands,
	scenario.LeaseGroups: addLeaseGroup, scenario.Topics: addTopic, scenario.Subscriptions: addSubscription,
	scenario.Supervisors: addSupervisor, scenario.Conditions: addCondition,
	scenario.Servers: addServer, scenario.Jobs: addJob, scenario.Listeners: addListener, scenario.Loops: addLoop,
}

// New builds a scenario's node. The caller must close the host.
func New(s scenario.Scenario) (*Host, error) {
	world := fake.NewWorld(s.Seed)
	health, err := actors.New(s.Node.Name(), actors.WithOptions(s.Options), actors.WithClock(world.Engine), actors.WithLogger(slog.New(slog.DiscardHandler)),
		// The global providers would change the run, and keep each runtime that was not closed in memory.
		actors.WithTracerProvider(tracenoop.NewTracerProvider()), actors.WithMeterProvider(metricnoop.NewMeterProvider()))
	if err != nil {
		world.Close()
		return nil, err
	}
	h := &Host{
		World: world, Health: health, Witness: nobody, node: s.Node, storePaths: s.Node.StorePaths(), stacks: stacks{blocked: map[string]*piece{}},
		declared: s.Node.ByPath(), components: map[string]*component{}, queues: map[string]*queue{}, wedged: map[string]bool{},
	}
	for _, group := range s.Node.Of(scenario.LeaseGroups) {
		h.declare(scenario.LeaseStores, group.StoreName(), scenario.Component{})
	}
	world.Host = &h.stacks
	if err := h.build(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) build() error {
	h.Health.SetStandby(h.node.Standby)
	h.Health.SetState(cmp.Or(h.node.State, messages.Running))
	builtIn := []string{
		h.declare(scenario.Dispatchers, "main", h.node.Dispatcher),
		h.declare(scenario.Pools, "drivers", h.node.Drivers),
		h.declare(scenario.CommandGroups, scenario.DefaultCommandGroup, scenario.Component{}),
	}
	if err := h.add(append(builtIn, h.node.Paths(scenario.CommandGroups)...)...); err != nil {
		return err
	}
	if h.node.Process {
		process, _ := h.newComponent(messages.PathProcess, &scenario.Component{}) // it waits on no store, and so cannot fail
		if _, err := h.Health.AddProcess(process.options...); err != nil {
			return err
		}
	}
	if err := h.add(h.node.Addable()...); err != nil {
		return err
	}
	return h.addSystem()
}

// declare declares a component with the attributes of c, unless the scenario has declared it already. It returns the path.
func (h *Host) declare(kind *scenario.Kind, name string, c scenario.Component) string {
	c.Kind, c.Name = kind, name
	h.declared[c.Path()] = cmp.Or(h.declared[c.Path()], &c)
	return c.Path()
}

// add adds each of these components as it was declared, unless it is in the runtime already. What is outside the
// process, a store's fault or a log's lag, stays as it was when the component was removed.
func (h *Host) add(paths ...string) error {
	for _, path := range paths {
		earlier, declared := h.components[path], h.declared[path]
		if earlier != nil && !earlier.removed {
			continue
		}
		c, err := h.newComponent(path, declared)
		if err != nil {
			return err
		}
		if earlier != nil {
			earlier.endLife()
			c.part = earlier.part
		}
		c.part, err = adders[c.Kind](c)
		if err != nil {
			return err
		}
		h.components[path] = c
	}
	return nil
}

// newComponent turns a declaration into options. It first adds the stores that the component needs, since their own
// turn may not have come yet.
func (h *Host) newComponent(path string, declared *scenario.Component) (*component, error) {
	c := &component{Component: declared, host: h, path: path}
	c.life, c.endLife = context.WithCancel(context.Background())
	c.addOptionIf(len(c.Options) > 0, actors.Override(c.Options.Apply)) // even an empty one would give a group of commands its own clock
	c.addOptionIf(c.Critical || slices.Contains(h.node.Critical, path), actors.Critical())
	c.addOptionIf(c.NotCritical, actors.NotCritical())
	c.addOptionIf(c.Required, actors.Required())
	c.addOptionIf(c.Dependency, actors.Dependency())
	c.addOptionIf(c.Every > 0, actors.Every(c.Every))
	if c.Kind == scenario.LeaseGroups {
		if err := h.add(scenario.LeaseStores.Path(c.StoreName())); err != nil {
			return nil, err
		}
	}
	if c.WaitsOn == nil {
		return c, nil
	}
	var stores []*actors.Store
	for _, name := range *c.WaitsOn {
		if path := h.storePaths[name][0]; h.components[path] == nil {
			if err := h.add(path); err != nil {
				return nil, err
			}
		}
		stores = append(stores, h.storeCalled(name).Store)
	}
	c.options = append(c.options, actors.WaitsOn(stores...))
	return c, nil
}

func (c *component) addOptionIf(wanted bool, option actors.ComponentOption) {
	if wanted {
		c.options = append(c.options, option)
	}
}

func (h *Host) remove(path string) {
	if c := h.components[path]; !c.removed {
		c.removed = true
		c.part.Remove()
	}
}

// Close ends the run, and leaves no goroutine behind.
func (h *Host) Close() {
	for _, c := range h.components {
		if kind, isActors := c.part.(*actorKind); isActors {
			kind.dispose()
		}
	}
	h.World.Close()
}
