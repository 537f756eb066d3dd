package scenario

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// SubscriptionPartitions is how many partitions each subscription has.
	SubscriptionPartitions = 2
	// SystemPath is the path of the watched actor system's own component.
	SystemPath = messages.PathActors + "/system"
)

// Node is what the model host has at time zero.
type Node struct {
	ID                  string         // empty means node-1
	State               messages.State // empty means RUNNING
	Standby             bool
	Dispatcher, Drivers Component // every node has these two queues, which have no kind and no name
	Components          []Component
	Process             bool     // whether the node has the component "process"
	Critical            []string // the paths of the subscriptions that are critical, and of the process if it is
}

// Component is one thing that a node declares. Its kind says which of the fields a file can set.
type Component struct {
	Kind *Kind
	Name string // of a subscription: "group/name"

	Options               Overrides
	WaitsOn               *[]string // the names of the stores that its work needs; nil means the kind's default
	Critical, NotCritical bool
	Required              bool          // for readiness
	Checked               bool          // a condition that is asked at each sample
	Every                 time.Duration // how often a job is meant to run

	// Of a kind of actor.
	Count        int // zero means one
	OnDispatcher bool

	// Of a store.
	RequiredOperations, BlockingOperations []string
	Explains                               bool // the store can say why calls wait
	Dependency, NoProbe                    bool

	// Of a lease group.
	Partitions int      // zero means 16
	Members    []string // the node is always among them
	Leases     string   // the name of its lease store; empty means the group's name

	// Of a queue.
	Workers         int  // zero means as many as there are jobs
	Limit           int  // on the jobs that wait; zero means none
	Sheds           bool // at the limit the pool refuses a tick, which would otherwise wait for room
	ReportsProgress bool
}

// Overrides are the thresholds of one component that differ from the node's.
type Overrides = optionsfile.Overrides[actors.Options]

// Kind is a sort of component, and says how a file declares one.
type Kind struct {
	Parent      string // the first part of each component's path
	key         string // under "node"
	details     any    // a value of the type that the report has for such a component
	attributes  []key[Component]
	overridable []string // the options, besides errorsStored; a kind with none is declared by its name alone
}

// The kinds. Groups of commands and lease stores have paths, but are not components of the report.
var (
	LeaseGroups     = &Kind{messages.PathOwnership, "leaseGroups", messages.LeaseGroupDetails{}, has(partitionCount, members, leaseStore), ofWork("handoverGrace", "reconcileTimeout")}
	Stores          = &Kind{messages.PathStores, "stores", messages.StoreDetails{}, storeAttributes, ofStore}
	SecondaryStores = &Kind{messages.PathSecondaryStores, "secondaryStores", messages.StoreDetails{}, storeAttributes, ofStore}
	Topics          = &Kind{messages.PathTopics, "topics", messages.TopicDetails{}, nil, nil}
	Subscriptions   = &Kind{messages.PathSubscriptions, "subscriptions", messages.SubscriptionDetails{}, nil, nil}
	Supervisors     = &Kind{messages.PathSupervisors, "supervisors", messages.SupervisorDetails{}, has(isRequired, isCritical), ofSupervisor}
	Actors          = &Kind{messages.PathActors, "actors", messages.ActorsDetails{}, actorAttributes, ofWork("failureWindow")}
	Conditions      = &Kind{messages.PathConditions, "conditions", messages.ConditionDetails{}, has(isRequired, isChecked, isCritical), ofWork("storeDownAfter")}
	Servers         = &Kind{messages.PathRoutes, "routes", messages.RoutesDetails{}, has(isRequired, isNotCritical), ofWork("failureWindow")}
	Jobs            = &Kind{messages.PathJobs, "jobs", messages.JobDetails{}, has(jobPeriod, isNotCritical), ofWork()}
	Listeners       = &Kind{messages.PathListeners, "listeners", messages.ListenerDetails{}, nil, ofWork()}
	Loops           = &Kind{messages.PathLoops, "loops", messages.LoopDetails{}, nil, ofWork()}
	SystemActors    = &Kind{messages.PathActors, "system", messages.ActorsDetails{}, actorAttributes, ofWork("failureWindow")}
	CommandGroups   = &Kind{"commands", "contexts", nil, has(isCritical), ofWork()}
	LeaseStores     = &Kind{Parent: "leaseStores"} // which lease groups name, and no file declares

	// Every node has one queue of each of these kinds.
	Dispatchers = &Kind{Parent: "dispatchers", attributes: has(workers, queueLimit, reportsProgress), overridable: ofWork()}
	Pools       = &Kind{Parent: "pools", attributes: has(workers, queueLimit, sheds, reportsProgress), overridable: ofWork()}
)

var (
	// addedSingly are the kinds whose components a step can add or remove, in the order of the report.
	addedSingly = []*Kind{LeaseGroups, Stores, SecondaryStores, Topics, Subscriptions, Supervisors, Actors, Conditions, Servers, Jobs, Listeners, Loops}

	storeAttributes = has(requiredOperations, blockingOperations, explains, isDependency, hasNoProbe)
	actorAttributes = has(actorCount, isOnDispatcher, isCritical)
	ofStore         = []string{"storeDownAfter", "failureWindow"}
	ofSupervisor    = ofWork("unhealthyAfter", "healthyAfter", "unhealthyFor", "taskUnhealthyAfter", "taskHealthyAfter", "runTimeout")
)

func has(attributes ...key[Component]) []key[Component] { return attributes }

// ofWork adds the options that all work can override.
func ofWork(own ...string) []string { return append(own, "stallTimeout", "trialAfter", "noTrials") }

// HasWork reports whether components of this kind have work that can stall, and so can wait on stores.
func (k *Kind) HasWork() bool { return slices.Contains(k.overridable, "stallTimeout") }

// Path returns the path of the kind's component that has this name.
func (k *Kind) Path(name string) string { return k.Parent + "/" + name }

// Path returns the component's path, such as "stores/events".
func (c *Component) Path() string { return c.Kind.Path(c.Name) }

// PartitionCount returns how many partitions a lease group has.
func (c *Component) PartitionCount() int { return cmp.Or(c.Partitions, 16) }

// StoreName returns the name of a store, or of a lease group's lease store.
func (c *Component) StoreName() string { return cmp.Or(c.Leases, c.Name) }

// Size returns how many actors a kind of actor has. It is 1 for any other component.
func (c *Component) Size() int { return cmp.Or(c.Count, 1) }

// Name returns the node's ID, or the default.
func (n *Node) Name() string { return cmp.Or(n.ID, "node-1") }

// Of returns the node's components of these kinds, kind by kind.
func (n *Node) Of(kinds ...*Kind) (found []*Component) {
	for _, kind := range kinds {
		for i := range n.Components {
			if n.Components[i].Kind == kind {
				found = append(found, &n.Components[i])
			}
		}
	}
	return found
}

// Paths returns the paths of the node's components of these kinds.
func (n *Node) Paths(kinds ...*Kind) (paths []string) {
	for _, c := range n.Of(kinds...) {
		paths = append(paths, c.Path())
	}
	return paths
}

// ByPath returns the node's components, by path.
func (n *Node) ByPath() map[string]*Component {
	all := map[string]*Component{}
	for i := range n.Components {
		all[n.Components[i].Path()] = &n.Components[i]
	}
	return all
}

// Find returns the component that has this name among these kinds. If there is none, it returns a zero Component.
func (n *Node) Find(name string, kinds ...*Kind) *Component {
	for _, c := range n.Of(kinds...) {
		if c.Name == name {
			return c
		}
	}
	return &Component{}
}

// Addable returns the paths of the components that the host adds one by one, in the order of the report.
func (n *Node) Addable() []string { return n.Paths(addedSingly...) }

// SystemPaths returns the paths of the watched actor system's components. A step can neither add nor remove them.
func (n *Node) SystemPaths() []string {
	paths := n.Paths(SystemActors)
	if len(paths) > 0 {
		paths = append(paths, SystemPath)
	}
	return paths
}

// StorePaths maps each name of a store, a secondary store or a lease store to the paths of the stores with that name.
func (n *Node) StorePaths() map[string][]string {
	paths := map[string][]string{}
	for _, c := range n.Of(Stores, SecondaryStores, LeaseGroups) {
		name, path := c.StoreName(), c.Path()
		if c.Kind == LeaseGroups {
			path = LeaseStores.Path(name)
		}
		paths[name] = slices.Compact(append(paths[name], path)) // lease groups may share a store
	}
	return paths
}

// tree maps every path of the node's report to the type of its details.
func (n *Node) tree() map[string]reflect.Type {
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
	for _, c := range n.Of(append(addedSingly, SystemActors)...) {
		path := c.Path()
		tree[c.Kind.Parent], tree[path[:strings.LastIndexByte(path, '/')]], tree[path] = parent, parent, reflect.TypeOf(c.Kind.details)
		if c.Kind == SystemActors {
			tree[SystemPath] = tree[path]
		}
	}
	return tree
}
