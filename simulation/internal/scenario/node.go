package scenario

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/messages"
)

// SubscriptionPartitions is how many partitions each subscription has.
const SubscriptionPartitions = 2

// Node is what the model host has at time zero.
type Node struct {
	ID              string         `yaml:"id,omitempty"`    // empty means node-1
	State           messages.State `yaml:"state,omitempty"` // empty means RUNNING
	Standby         bool           `yaml:"standby,omitempty"`
	Dispatcher      Queue          `yaml:"dispatcher,omitempty"`
	Drivers         Queue          `yaml:"drivers,omitempty"`
	Contexts        []Context      `yaml:"contexts,omitempty"` // besides those that steps name
	Stores          []Store        `yaml:"stores,omitempty"`
	SecondaryStores []Store        `yaml:"secondaryStores,omitempty"`
	LeaseGroups     []LeaseGroup   `yaml:"leaseGroups,omitempty"`
	Topics          []string       `yaml:"topics,omitempty"`
	Subscriptions   []string       `yaml:"subscriptions,omitempty"` // each is "group/name"
	Actors          []Actor        `yaml:"actors,omitempty"`
	System          []Actor        `yaml:"system,omitempty"` // the kinds of an actor system that is watched as a whole
	Supervisors     []Gate         `yaml:"supervisors,omitempty"`
	Conditions      []Gate         `yaml:"conditions,omitempty"`
	Routes          []Server       `yaml:"routes,omitempty"`
	Jobs            []Job          `yaml:"jobs,omitempty"`
	Listeners       []Listener     `yaml:"listeners,omitempty"`
	Loops           []Loop         `yaml:"loops,omitempty"`
	Process         bool           `yaml:"process,omitempty"`
	Critical        []string       `yaml:"critical,omitempty"` // the paths of subscriptions, or of the process
}

// Overrides are the thresholds of one component that differ from the node's.
type Overrides = optionsfile.Overrides[actors.Options]

// Wiring is how the host wires something that can stall.
type Wiring struct {
	Critical bool      `yaml:"critical,omitempty"`
	WaitsOn  *[]string `yaml:"waitsOn,omitempty"` // the names of stores; nil means the default
	Options  Overrides `yaml:"options,omitempty"`
}

// Queue is the node's dispatcher, or its driver pool.
type Queue struct {
	Workers         int  `yaml:"workers,omitempty"` // zero means as many as there are jobs
	Limit           int  `yaml:"limit,omitempty"`   // of the jobs that wait; zero means none
	Sheds           bool `yaml:"sheds,omitempty"`   // at the limit it refuses a tick, where another pool has it wait
	ReportsProgress bool `yaml:"reportsProgress,omitempty"`
	Wiring          `yaml:",inline"`
}

// Context is one of commands.
type Context struct {
	Name   string `yaml:"name"`
	Wiring `yaml:",inline"`
}

// Store is a store or a secondary store.
type Store struct {
	Name       string    `yaml:"name"`
	Required   []string  `yaml:"required,omitempty"` // operations
	Blocking   []string  `yaml:"blocking,omitempty"` // operations that are meant to block
	Explains   bool      `yaml:"explains,omitempty"` // it can say why calls wait
	Dependency bool      `yaml:"dependency,omitempty"`
	NoProbe    bool      `yaml:"noProbe,omitempty"` // only for a dependency
	Options    Overrides `yaml:"options,omitempty"`
}

// MarshalYAML writes the name alone where that says it all.
func (s Store) MarshalYAML() (any, error) {
	if reflect.DeepEqual(s, Store{Name: s.Name}) {
		return s.Name, nil
	}
	type plain Store
	return plain(s), nil
}

// LeaseGroup is a group and its lease store.
type LeaseGroup struct {
	Name       string   `yaml:"name"`
	Partitions int      `yaml:"partitions,omitempty"` // zero means 16
	Members    []string `yaml:"members,omitempty"`    // the node is always among them
	Leases     string   `yaml:"leases,omitempty"`     // its lease store; empty means the group's name
	Wiring     `yaml:",inline"`
}

// Actor is a kind of host actor.
type Actor struct {
	Name         string `yaml:"name"`
	Count        int    `yaml:"count,omitempty"` // zero means one
	OnDispatcher bool   `yaml:"onDispatcher,omitempty"`
	Wiring       `yaml:",inline"`
}

// Gate is a supervisor or a condition, which readiness may require.
type Gate struct {
	Name     string `yaml:"name"`
	Required bool   `yaml:"required,omitempty"`
	Checked  bool   `yaml:"checked,omitempty"` // a condition that is asked at each sample
	Wiring   `yaml:",inline"`
}

// LeaseStores is the parent in the paths of lease stores, which are not in the report.
const LeaseStores = "leaseStores"

// Name is the node's ID, or the default.
func (n Node) Name() string { return cmp.Or(n.ID, "node-1") }

// Size is the group's count of partitions, or the default.
func (g LeaseGroup) Size() int { return cmp.Or(g.Partitions, 16) }

// Store is the name of the group's lease store.
func (g LeaseGroup) Store() string { return cmp.Or(g.Leases, g.Name) }

// Size is how many actors the kind has.
func (a Actor) Size() int { return cmp.Or(a.Count, 1) }

// StorePaths maps the name of each store, of any of the three kinds, to the paths of those that have it.
func (n Node) StorePaths() map[string][]string {
	paths := map[string][]string{}
	add := func(parent, name string) {
		if path := parent + "/" + name; !slices.Contains(paths[name], path) {
			paths[name] = append(paths[name], path)
		}
	}
	for _, store := range n.Stores {
		add(messages.PathStores, store.Name)
	}
	for _, store := range n.SecondaryStores {
		add(messages.PathSecondaryStores, store.Name)
	}
	for _, group := range n.LeaseGroups {
		add(LeaseStores, group.Store())
	}
	return paths
}

// Components lists the paths of what the node declares, in the order of the report.
func (n Node) Components() (paths []string) {
	add := func(parent string, names ...string) {
		for _, name := range names {
			paths = append(paths, parent+"/"+name)
		}
	}
	for _, group := range n.LeaseGroups {
		add(messages.PathOwnership, group.Name)
	}
	for _, store := range n.Stores {
		add(messages.PathStores, store.Name)
	}
	for _, store := range n.SecondaryStores {
		add(messages.PathSecondaryStores, store.Name)
	}
	add(messages.PathTopics, n.Topics...)
	add(messages.PathSubscriptions, n.Subscriptions...)
	for _, supervisor := range n.Supervisors {
		add(messages.PathSupervisors, supervisor.Name)
	}
	for _, actor := range n.Actors {
		add(messages.PathActors, actor.Name)
	}
	for _, condition := range n.Conditions {
		add(messages.PathConditions, condition.Name)
	}
	for _, server := range n.Routes {
		add(messages.PathRoutes, server.Name)
	}
	for _, job := range n.Jobs {
		add(messages.PathJobs, job.Name)
	}
	for _, listener := range n.Listeners {
		add(messages.PathListeners, listener.Name)
	}
	for _, loop := range n.Loops {
		add(messages.PathLoops, loop.Name)
	}
	return paths
}

// detailsBelow has the type of the details of each parent's components.
var detailsBelow = map[string]reflect.Type{
	messages.PathOwnership:       reflect.TypeFor[messages.LeaseGroupDetails](),
	messages.PathStores:          reflect.TypeFor[messages.StoreDetails](),
	messages.PathSecondaryStores: reflect.TypeFor[messages.StoreDetails](),
	messages.PathTopics:          reflect.TypeFor[messages.TopicDetails](),
	messages.PathSubscriptions:   reflect.TypeFor[messages.SubscriptionDetails](),
	messages.PathSupervisors:     reflect.TypeFor[messages.SupervisorDetails](),
	messages.PathActors:          reflect.TypeFor[messages.ActorsDetails](),
	messages.PathConditions:      reflect.TypeFor[messages.ConditionDetails](),
	messages.PathRoutes:          reflect.TypeFor[messages.RoutesDetails](),
	messages.PathJobs:            reflect.TypeFor[messages.JobDetails](),
	messages.PathListeners:       reflect.TypeFor[messages.ListenerDetails](),
	messages.PathLoops:           reflect.TypeFor[messages.LoopDetails](),
}

// tree maps every path of the node's report to the type of its details.
func (n Node) tree() map[string]reflect.Type {
	parent := reflect.TypeFor[struct{}]()
	tree := map[string]reflect.Type{
		messages.PathNode:      reflect.TypeFor[messages.NodeDetails](),
		messages.PathExecutor:  reflect.TypeFor[messages.ExecutorDetails](),
		messages.PathLiveness:  reflect.TypeFor[messages.LivenessDetails](),
		messages.PathOwnership: parent, messages.PathStores: parent, messages.PathSecondaryStores: parent,
		messages.PathTopics: parent, messages.PathSubscriptions: parent,
	}
	if n.Process {
		tree[messages.PathProcess] = reflect.TypeFor[messages.ProcessDetails]()
	}
	for _, path := range append(n.Components(), n.SystemPaths()...) {
		top, _, _ := strings.Cut(path, "/")
		tree[top], tree[path[:strings.LastIndexByte(path, '/')]], tree[path] = parent, parent, detailsBelow[top]
	}
	return tree
}
