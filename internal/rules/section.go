package rules

import "github.com/nodehealth/nodehealth/messages"

// Section is a child of the report's root. The zero value is none: such a component is not in the tree.
type Section int

// The sections, in the report's order. A new kind of component is registered here, and in the table below.
const (
	SectionNode Section = iota + 1
	SectionOwnership
	SectionStores
	SectionSecondaryStores
	SectionTopics
	SectionSubscriptions
	SectionExecutor
	SectionLiveness
	SectionSupervisors
	SectionActors
	SectionConditions
	SectionProcess
	SectionRoutes
	SectionJobs
	SectionListeners
	SectionLoops
	SectionPeers
	// Sections is the length of an array that has a place for each.
	Sections
)

// Readiness says which of a section's components make the node unready while they are DOWN.
type Readiness int

// The parts that a section can have in readiness.
const (
	NoneRequired Readiness = iota
	AllRequired
	SomeRequired // those that the host says are
)

// SectionInfo describes a section.
type SectionInfo struct {
	Name        string
	Single      bool // it is one component, and no parent of several
	AlwaysShown bool // even with no component
	Readiness   Readiness
}

var sections = [Sections]SectionInfo{
	SectionNode:            {Name: messages.PathNode, Single: true}, // readiness reads the lifecycle itself
	SectionOwnership:       {Name: messages.PathOwnership, AlwaysShown: true, Readiness: AllRequired},
	SectionStores:          {Name: messages.PathStores, AlwaysShown: true, Readiness: AllRequired},
	SectionSecondaryStores: {Name: messages.PathSecondaryStores, AlwaysShown: true},
	SectionTopics:          {Name: messages.PathTopics, AlwaysShown: true, Readiness: AllRequired},
	SectionSubscriptions:   {Name: messages.PathSubscriptions, AlwaysShown: true},
	SectionExecutor:        {Name: messages.PathExecutor, Single: true},
	SectionLiveness:        {Name: messages.PathLiveness, Single: true},
	SectionSupervisors:     {Name: messages.PathSupervisors, Readiness: SomeRequired},
	SectionActors:          {Name: messages.PathActors},
	SectionConditions:      {Name: messages.PathConditions, Readiness: SomeRequired},
	SectionProcess:         {Name: messages.PathProcess, Single: true},
	SectionRoutes:          {Name: messages.PathRoutes, Readiness: SomeRequired},
	SectionJobs:            {Name: messages.PathJobs},
	SectionListeners:       {Name: messages.PathListeners},
	SectionLoops:           {Name: messages.PathLoops},
	SectionPeers:           {Name: messages.PathPeers, Single: true},
}

// Info describes the section.
func (s Section) Info() SectionInfo { return sections[s] }

// Gates reports whether one of the section's components is part of readiness.
func (s Section) Gates(required bool) bool {
	return sections[s].Readiness == AllRequired || sections[s].Readiness == SomeRequired && required
}
