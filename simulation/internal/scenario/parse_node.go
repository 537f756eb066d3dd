package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// The options that can be overridden, besides errorsStored.
var (
	ofWork       = []string{"stallTimeout", "trialAfter", "noTrials"}
	ofStore      = []string{"storeDownAfter", "failureWindow"}
	ofGroup      = []string{"handoverGrace", "reconcileTimeout"}
	ofActors     = []string{"failureWindow"}
	ofServer     = []string{"failureWindow"}
	ofCondition  = []string{"storeDownAfter"}
	ofSupervisor = []string{"unhealthyAfter", "healthyAfter", "unhealthyFor", "taskUnhealthyAfter", "taskHealthyAfter", "runTimeout"}
)

// nodeReader reads a node that has these options.
type nodeReader struct {
	options actors.Options
	awaited []yamlfile.Value // the names in each waitsOn, whose stores may come later
}

func readNode(v yamlfile.Value, options actors.Options) (n Node) {
	r := &nodeReader{options: options}
	var critical []yamlfile.Value
	v.Read(yamlfile.Readers{
		"id":              func(v yamlfile.Value) { n.ID = readName(v) },
		"state":           func(v yamlfile.Value) { n.State = readState(v) },
		"standby":         into(&n.Standby, yamlfile.Value.Bool),
		"process":         into(&n.Process, yamlfile.Value.Bool),
		"dispatcher":      func(v yamlfile.Value) { r.queue(v, &n.Dispatcher, yamlfile.Readers{}) },
		"drivers":         func(v yamlfile.Value) { r.pool(v, &n.Drivers) },
		"contexts":        func(v yamlfile.Value) { n.Contexts = yamlfile.List(v, r.list().context) },
		"stores":          func(v yamlfile.Value) { n.Stores = yamlfile.List(v, r.list().store) },
		"secondaryStores": func(v yamlfile.Value) { n.SecondaryStores = yamlfile.List(v, r.list().store) },
		"leaseGroups":     func(v yamlfile.Value) { n.LeaseGroups = yamlfile.List(v, r.list().leaseGroup) },
		"topics":          func(v yamlfile.Value) { n.Topics = yamlfile.List(v, r.list().name) },
		"subscriptions":   func(v yamlfile.Value) { n.Subscriptions = yamlfile.List(v, r.list().subscription) },
		"actors":          func(v yamlfile.Value) { n.Actors = yamlfile.List(v, r.list().actor) },
		"system":          func(v yamlfile.Value) { n.System = yamlfile.List(v, r.list().actor) },
		"supervisors":     func(v yamlfile.Value) { n.Supervisors = yamlfile.List(v, r.list().supervisor) },
		"conditions":      func(v yamlfile.Value) { n.Conditions = yamlfile.List(v, r.list().condition) },
		"routes":          func(v yamlfile.Value) { n.Routes = yamlfile.List(v, r.list().server) },
		"jobs":            func(v yamlfile.Value) { n.Jobs = yamlfile.List(v, r.list().job) },
		"listeners":       func(v yamlfile.Value) { n.Listeners = yamlfile.List(v, r.list().listener) },
		"loops":           func(v yamlfile.Value) { n.Loops = yamlfile.List(v, r.list().loop) },
		"critical": func(v yamlfile.Value) {
			critical = yamlfile.List(v, func(path yamlfile.Value) yamlfile.Value { return path })
		},
	})
	checkSystem(v, n)
	count, stores := len(n.Components())+len(n.System)+len(n.Contexts), n.StorePaths()
	for _, kind := range slices.Concat(n.Actors, n.System) {
		count += kind.Size() - 1
	}
	if count > MaxComponents {
		v.Fail("%d components pass the limit of %d", count, MaxComponents)
	}
	for _, name := range r.awaited {
		checkStore(name, stores)
	}
	for _, path := range critical {
		n.checkCritical(path)
		n.Critical = append(n.Critical, path.Text())
	}
	return n
}

func into[T any](field *T, read func(yamlfile.Value) T) func(yamlfile.Value) {
	return func(v yamlfile.Value) { *field = read(v) }
}

// checkStore refuses a name that no store of any kind has, or several.
func checkStore(name yamlfile.Value, stores map[string][]string) {
	switch paths := stores[name.Text()]; {
	case name.Failed():
	case len(paths) == 0:
		name.Unknown("store", slices.Sorted(maps.Keys(stores)))
	case len(paths) > 1:
		name.Fail("the store %q may be %s: rename one", name.Text(), strings.Join(paths, " or "))
	}
}

func (r *nodeReader) overrides(field *Overrides, allowed ...[]string) func(yamlfile.Value) {
	keys, base := append(slices.Concat(allowed...), "errorsStored"), r.options
	if !slices.Contains(keys, "reconcileTimeout") {
		base.ReconcileTimeout = 0 // the node's may be above this component's stall timeout
	}
	return func(v yamlfile.Value) { *field = optionsfile.DecodeOverrides(v, base, keys) }
}

// work adds the keys that all work has.
func (r *nodeReader) wiring(w *Wiring, readers yamlfile.Readers, overridable ...[]string) yamlfile.Readers {
	readers["options"] = r.overrides(&w.Options, overridable...)
	readers["waitsOn"] = func(v yamlfile.Value) {
		w.WaitsOn = new(yamlfile.List(v, func(name yamlfile.Value) string {
			r.awaited = append(r.awaited, name)
			return name.Text()
		}))
	}
	return readers
}

func (r *nodeReader) queue(v yamlfile.Value, q *Queue, readers yamlfile.Readers) {
	readers["workers"] = into(&q.Workers, whole(1, MaxWorkers))
	readers["limit"] = into(&q.Limit, whole(1, MaxTicks))
	readers["reportsProgress"] = into(&q.ReportsProgress, yamlfile.Value.Bool)
	v.Read(r.wiring(&q.Wiring, readers, ofWork))
	if q.Sheds && q.Limit == 0 {
		v.Fail("a pool that sheds needs a limit")
	}
}

// pool is a queue that may refuse work, as a dispatcher cannot.
func (r *nodeReader) pool(v yamlfile.Value, q *Queue) {
	r.queue(v, q, yamlfile.Readers{"sheds": into(&q.Sheds, yamlfile.Value.Bool)})
}

// siblings reads the items of one list, and remembers their names.
type siblings struct {
	*nodeReader
	taken map[string]bool
}

func (r *nodeReader) list() siblings { return siblings{r, map[string]bool{}} }

func (s siblings) claim(v yamlfile.Value, name string) string {
	if s.taken[name] {
		v.Fail("the name %q is given twice", name)
	}
	s.taken[name] = true
	return name
}

func (s siblings) name(v yamlfile.Value) string { return s.claim(v, readName(v)) }

func (s siblings) subscription(v yamlfile.Value) string {
	if group, name, _ := strings.Cut(v.Text(), "/"); !text.ValidName(group) || !text.ValidName(name) {
		v.Refuse("two names, as in group/name")
	}
	return s.claim(v, v.Text())
}

// named reads a map with a name and other keys, or a name alone.
func (s siblings) named(v yamlfile.Value, others yamlfile.Readers) (name string) {
	if v.IsScalar() {
		return s.name(v)
	}
	others["name"] = func(v yamlfile.Value) { name = s.name(v) }
	v.Read(others, "name")
	return name
}

func (s siblings) store(v yamlfile.Value) (store Store) {
	store.Name = s.named(v, yamlfile.Readers{
		"required":   func(v yamlfile.Value) { store.Required = yamlfile.List(v, readName) },
		"blocking":   func(v yamlfile.Value) { store.Blocking = yamlfile.List(v, readName) },
		"explains":   into(&store.Explains, yamlfile.Value.Bool),
		"dependency": into(&store.Dependency, yamlfile.Value.Bool),
		"noProbe":    into(&store.NoProbe, yamlfile.Value.Bool),
		"options":    s.overrides(&store.Options, ofStore),
	})
	if store.NoProbe && !store.Dependency {
		v.Fail("only a dependency can do without a probe")
	}
	return store
}

func (s siblings) context(v yamlfile.Value) (c Context) {
	c.Name = s.named(v, s.wiring(&c.Wiring, yamlfile.Readers{"critical": into(&c.Critical, yamlfile.Value.Bool)}, ofWork))
	return c
}

func (s siblings) leaseGroup(v yamlfile.Value) (g LeaseGroup) {
	g.Name = s.named(v, s.wiring(&g.Wiring, yamlfile.Readers{
		"partitions": into(&g.Partitions, whole(1, MaxPartitions)),
		"members":    into(&g.Members, readMembers),
		"leases":     into(&g.Leases, readName),
	}, ofGroup, ofWork))
	return g
}

func (s siblings) actor(v yamlfile.Value) (a Actor) {
	a.Name = s.named(v, s.wiring(&a.Wiring, yamlfile.Readers{
		"critical":     into(&a.Critical, yamlfile.Value.Bool),
		"count":        into(&a.Count, whole(1, MaxComponents)),
		"onDispatcher": into(&a.OnDispatcher, yamlfile.Value.Bool),
	}, ofActors, ofWork))
	return a
}

// gate has the thresholds of work only if it is critical.
func (s siblings) gate(v yamlfile.Value, g *Gate, readers yamlfile.Readers, overridable []string) {
	readers["required"], readers["critical"] = into(&g.Required, yamlfile.Value.Bool), into(&g.Critical, yamlfile.Value.Bool)
	g.Name = s.named(v, s.wiring(&g.Wiring, readers, overridable, ofWork))
	for _, option := range ofWork {
		if _, given := g.Options[option]; given && !g.Critical {
			v.Fail("%s can be overridden only for one that is critical", option)
		}
	}
}

func (s siblings) condition(v yamlfile.Value) (g Gate) {
	s.gate(v, &g, yamlfile.Readers{"checked": into(&g.Checked, yamlfile.Value.Bool)}, ofCondition)
	return g
}

func (s siblings) supervisor(v yamlfile.Value) (g Gate) {
	s.gate(v, &g, yamlfile.Readers{}, ofSupervisor)
	if g.Name == "errors" {
		v.Fail(`a supervisor may not be called "errors"`)
	}
	return g
}
