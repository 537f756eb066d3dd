package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// declare makes the truth of each of a node's components, with the stores that its work waits on.
func (c *Checker) declare(n scenario.Node) {
	c.node = node{Checker: c, state: cmp.Or(n.State, messages.Running), standby: n.Standby}
	c.liveness = liveness{Checker: c, progress: map[model.Work]func(){}}
	c.follow(messages.PathNode, true, &c.node)

	var primaries, leases, secondaries storeSet
	for _, spec := range n.Stores {
		primaries |= c.newStore(spec).bit
		c.follow(messages.PathStores+"/"+spec.Name, true, c.store(spec.Name))
	}
	for _, spec := range n.SecondaryStores {
		secondaries |= c.newStore(spec).bit
		c.follow(messages.PathSecondaryStores+"/"+spec.Name, false, c.store(spec.Name))
	}
	for _, spec := range n.LeaseGroups {
		if c.store(spec.Store()) == nil {
			leases |= c.newStore(scenario.Store{Name: spec.Store()}).bit
		}
	}
	writePath, l := primaries|leases, &c.liveness

	for _, spec := range n.LeaseGroups {
		c.follow(messages.PathOwnership+"/"+spec.Name, true, c.newGroup(spec, n.Name(), primaries))
	}
	l.dispatcher = c.newQueue(messages.StallDispatcher, model.Dispatcher, n.Dispatcher, writePath)
	l.drivers = c.newQueue(messages.StallDrivers, model.Drivers, n.Drivers, writePath|secondaries)
	l.runtime = c.newSource(messages.StallRuntime, scenario.Work{}, 0).newWork("runtime")
	c.executor.declare(c, n.Contexts, writePath)
	c.follow(messages.PathExecutor, false, &c.executor)
	c.follow(messages.PathLiveness, false, l)

	for _, spec := range n.Actors {
		c.follow(messages.PathActors+"/"+spec.Name, false, c.newKind(spec, writePath))
	}
	for _, name := range n.Topics {
		c.follow(messages.PathTopics+"/"+name, true, &topic{Checker: c})
	}
	for _, name := range n.Subscriptions {
		c.follow(messages.PathSubscriptions+"/"+name, false, newSubscription(c))
	}
	for _, spec := range n.Supervisors {
		c.follow(messages.PathSupervisors+"/"+spec.Name, spec.Required, c.newSupervisor(spec, writePath))
	}
	for _, spec := range n.Conditions {
		c.follow(messages.PathConditions+"/"+spec.Name, spec.Required, c.newCondition(spec, writePath))
	}
	if n.Process {
		c.follow(messages.PathProcess, false, &process{Checker: c})
	}
}

func (c *Checker) follow(path string, gates bool, t truth) {
	c.byPath[path] = &component{truth: t, path: path, gates: gates}
	c.components = append(c.components, c.byPath[path])
}

func (c *Checker) overridden(overrides scenario.Overrides) actors.Options {
	options := c.options
	overrides.Apply(&options)
	return options
}

// source is all the work of one component, which shares its thresholds, its probes and its looks.
type source struct {
	*Checker
	kind    messages.StallKind
	options actors.Options
	timeout time.Duration
	stall   *stall // nil unless the work can stall
	waits   storeSet
	called  storeSet // that some of it has been in a call to
	works   []*work
}

// newSource takes the stores that such work waits on by default.
func (c *Checker) newSource(kind messages.StallKind, spec scenario.Work, waits storeSet) *source {
	s := &source{Checker: c, kind: kind, options: c.overridden(spec.Options), waits: waits}
	if s.timeout = s.options.StallTimeout; spec.WaitsOn != nil {
		s.waits = 0
		for _, name := range *spec.WaitsOn {
			s.waits |= c.store(name).bit
		}
	}
	if spec.Critical || !slices.Contains([]messages.StallKind{messages.StallActor, messages.StallSupervisor, messages.StallCondition}, kind) {
		s.stall = c.liveness.stallOf(kind)
	}
	return s
}

func (s *source) newWork(name model.Work) *work {
	w := &work{source: s, name: name, stillSince: never, lentAt: longAgo, outwardAt: longAgo, standstill: standstill{since: never}}
	if s.works = append(s.works, w); s.stall != nil {
		s.stall.works, s.liveness.works = append(s.stall.works, w), append(s.liveness.works, w)
	}
	return w
}

// store finds one of any kind, or returns nil. The swarm gives no two the same name.
func (c *Checker) store(name string) *store {
	if i := slices.IndexFunc(c.stores, func(s *store) bool { return s.name == name }); i >= 0 {
		return c.stores[i]
	}
	return nil
}

// storeSet has a bit for each store.
type storeSet uint64

// firstOf returns one of these stores that is present and matches, or nil.
func (c *Checker) firstOf(set storeSet, matches func(*store) bool) *store {
	for _, s := range c.stores {
		if set&s.bit != 0 && s.present && matches(s) {
			return s
		}
	}
	return nil
}

func (c *Checker) anyOf(set storeSet, matches func(*store) bool) bool {
	return c.firstOf(set, matches) != nil
}
