package checker

import (
	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Source is all the work of one component, as the host has wired it.
type Source struct {
	Path     string // of the component
	Kind     messages.StallKind
	Works    []string // by the names of package model
	Needs    []string // the names of stores
	Options  actors.Options
	CanStall bool
	Critical bool   // a context for which the commands of other contexts are no sign of life
	MailOf   string // the name of the kind of actor, if that runs on the dispatcher
}

func (c *Checker) declareComponents(n scenario.Node) {
	paths := append(n.Components(), messages.PathNode, messages.PathExecutor, messages.PathLiveness)
	paths = append(paths, n.SystemPaths()...)
	if n.Process {
		paths = append(paths, messages.PathProcess)
	}
	for _, path := range paths {
		c.components = append(c.components, &component{path: path, unreadSince: never})
	}
	for _, spec := range n.Stores {
		c.declareStore(messages.PathStores+"/"+spec.Name, spec)
	}
	for _, spec := range n.SecondaryStores {
		c.declareStore(messages.PathSecondaryStores+"/"+spec.Name, spec)
	}
	for _, spec := range n.LeaseGroups {
		c.declareStore(messages.PathOwnership+"/"+spec.Name, scenario.Store{Name: spec.Store()})
	}
	for _, spec := range n.Conditions {
		c.component(messages.PathConditions + "/" + spec.Name).startsDown = !spec.Checked
	}
	c.runtime = c.declareWork(Source{Path: messages.PathNode, Kind: messages.StallRuntime, Works: []string{"the runtime"}, Options: c.options, CanStall: true})[0]
}

// declareStore ties a component to its store, which lease groups may share.
func (c *Checker) declareStore(path string, spec scenario.Store) {
	s, part := c.store(spec.Name), c.component(path)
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
		works = append(works, &work{Checker: c, Source: &source, name: name, part: part, timeout: source.Options.StallTimeout})
	}
	if source.Kind == messages.StallSupervisor {
		part.supervisor = &supervisor{work: works[0], task: works[1]}
	}
	c.works, c.accountedAt[source.Kind] = append(c.works, works...), longAgo
	return works
}
