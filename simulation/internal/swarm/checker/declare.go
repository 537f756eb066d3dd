package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Source is all the work of one component, as the host has wired it.
type Source struct {
	Path         string // of the component
	Kind         messages.StallKind
	Works        []string // a name for each piece of work
	Needs        []string // the names of the stores that the work waits on
	Options      actors.Options
	Lag          time.Duration // how much later the runtime may learn that the work has stopped, or moves again
	CanStall     bool          // the work can fail liveness
	Critical     bool          // in a group of commands: the commands of other groups are no sign of life for this group
	OnDispatcher bool          // the work is a kind of actor that runs on the dispatcher
}

func (c *Checker) declareComponents(n scenario.Node) {
	paths := slices.Concat(n.Addable(), []string{messages.PathNode, messages.PathExecutor, messages.PathLiveness}, n.SystemPaths())
	if n.Process {
		paths = append(paths, messages.PathProcess)
	}
	for _, path := range paths {
		c.components = append(c.components, &component{path: path, unreadSince: never})
	}
	for _, spec := range n.Of(scenario.Stores, scenario.SecondaryStores, scenario.LeaseGroups) {
		c.declareStore(spec)
	}
	for _, spec := range n.Of(scenario.Conditions) {
		c.component(spec.Path()).startsDown = !spec.Checked
	}
	for _, path := range append(n.Paths(scenario.Stores, scenario.LeaseGroups, scenario.Topics), messages.PathNode) {
		c.component(path).required = true
	}
	for _, spec := range n.Of(scenario.Supervisors, scenario.Conditions, scenario.Servers) {
		c.component(spec.Path()).required = spec.Required
	}
	c.runtime = c.declareWork(Source{Path: messages.PathNode, Kind: messages.StallRuntime, Works: []string{"the runtime"}, Options: c.options, CanStall: true})[0]
}

// declareStore ties a component to its store, which lease groups may share.
func (c *Checker) declareStore(spec *scenario.Component) {
	s, part := c.store(spec.StoreName()), c.component(spec.Path())
	if s == nil {
		s = newStore(c, spec)
		client := Source{Path: messages.PathNode, Kind: messages.StallRestart, Works: []string{"the client of " + s.name}, Options: s.options, CanStall: true}
		client.Options.StallTimeout = s.options.StoreDownAfter
		s.probe = c.declareWork(Source{Path: messages.PathNode, Kind: messages.StallStore, Works: []string{"the probe of " + s.name}, Options: s.options, CanStall: true})[0]
		s.client, c.stores = c.declareWork(client)[0], append(c.stores, s)
	}
	part.store, s.users = s, append(s.users, part)
}

func (c *Checker) declareWork(source Source) (works []*work) {
	part := c.component(source.Path)
	for _, name := range source.Works {
		works = append(works, &work{Checker: c, Source: &source, name: name, part: part, timeout: source.Options.StallTimeout, unblockedAt: longAgo})
	}
	if source.Kind == messages.StallSupervisor {
		part.supervisor = &supervisor{work: works[0], task: works[1]}
	}
	c.works, c.accountedAt[source.Kind] = append(c.works, works...), longAgo
	return works
}
