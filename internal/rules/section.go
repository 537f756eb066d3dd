package rules

import "github.com/nodehealth/nodehealth/messages"

// Section is a child of the report's root. A component with the zero Section is not in the tree.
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
	// Sections is the length of an array that is indexed by Section.
	Sections
)

// Readiness says which of a section's components make the node unready while they are DOWN.
type Readiness int

// The parts that a section can have in readiness.
const (
	NoneRequired Readiness = iota
	AllRequired
	SomeRequired // the components that the host marks as required
)

// SectionInfo describes a section.
type SectionInfo struct {
	Name        string
	Single      bool // the section is a single component, and not a parent
	AlwaysShown bool // the section is shown even if it has no component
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

// Gates reports whether a component of the section is part of readiness, given whether the host marked it as required.
func (s Section) Gates(required bool) bool {
	return sections[s].Readiness == AllRequired || sections[s].Readiness == SomeRequired && required
}
