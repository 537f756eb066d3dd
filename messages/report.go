package messages

import (
	"iter"
	"strings"
	"time"
)

// The names of the root's children, in the report's order. The children after liveness appear only when they are in
// use.
const (
	PathNode            = "node"
	PathOwnership       = "ownership"
	PathStores          = "stores"
	PathSecondaryStores = "secondaryStores"
	PathTopics          = "topics"
	PathSubscriptions   = "subscriptions"
	PathExecutor        = "executor"
	PathLiveness        = "liveness"
	PathSupervisors     = "supervisors"
	PathActors          = "actors"
	PathConditions      = "conditions"
	PathProcess         = "process"
	PathRoutes          = "routes"
	PathJobs            = "jobs"
	PathListeners       = "listeners"
	PathLoops           = "loops"
	PathPeers           = "peers"
)

// Report is the whole health tree of a node at one moment. Callers share it, so treat it as read-only.
type Report struct {
	Node  string `json:"node"`
	Ready bool   `json:"ready"`
	Live  bool   `json:"live"`
	Verdict
	Since time.Time `json:"since"` // when the root entered its status
	At    time.Time `json:"at"`
	// Diagnosis is nil while all is Up.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	// Causes are the paths of the components that are not Up, without those whose trouble only follows from another
	// component's. The component that the diagnosis blames comes first. The rest are sorted by gravity, and then by
	// age.
	Causes     []string   `json:"causes"`
	Paused     Seconds    `json:"pausedSeconds"` // all the time lost to pauses of the process
	Components Components `json:"components"`

	Evidence   []Evidence  `json:"evidence,omitempty"`
	PostMortem *PostMortem `json:"postMortem,omitempty"` // nil unless the host asked for one
}

// Component is one entry of the health tree, such as a store, or the parent of all the stores.
type Component struct {
	Name string `json:"-"`              // in JSON the name is the component's key
	Kind Kind   `json:"kind,omitempty"` // empty for a parent, which takes the worst of its children
	Verdict
	Since      time.Time  `json:"since,omitzero"` // when the component entered its status
	Details    Details    `json:"details,omitempty"`
	Components Components `json:"components,omitempty"`
}

// Components are siblings, in order. In JSON they are an object, keyed by name.
type Components []Component

// Find returns the component at a path such as "stores/events", or nil.
func (r *Report) Find(path string) *Component { return r.Components.Find(path) }

// Find returns the component at a path relative to this list, or nil.
func (cs Components) Find(path string) *Component {
	name, rest, deeper := strings.Cut(path, "/")
	for i := range cs {
		if cs[i].Name != name {
			continue
		}
		if deeper {
			return cs[i].Components.Find(rest)
		}
		return &cs[i]
	}
	return nil
}

// All yields every component with its path, each parent before its children.
func (r *Report) All() iter.Seq2[string, *Component] {
	return func(yield func(string, *Component) bool) { r.Components.walk("", yield) }
}

func (cs Components) walk(prefix string, yield func(string, *Component) bool) bool {
	for i := range cs {
		path := prefix + cs[i].Name
		if !yield(path, &cs[i]) {
			return false
		}
		if len(cs[i].Components) > 0 && !cs[i].Components.walk(path+"/", yield) {
			return false
		}
	}
	return true
}
