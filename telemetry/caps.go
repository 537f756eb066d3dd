package telemetry

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/metric"

	"github.com/nodehealth/nodehealth/messages"
)

// The caps hold each instrument to 500 series for each runtime. The SDK allows 2,000, and past that it lumps series
// together, whether or not they matter.
const (
	maxComponents  = 150 // below the root's children for their status, and of each kind for their details
	maxSupervisors = 50  // each has a series per state
	maxRoutes      = 250 // of all servers
	maxTransitions = 400 // combinations of component, status and reason
)

// shown is a component that gets series of its own.
type shown struct {
	path string
	*messages.Component
}

// shownStatuses returns the root's children, and the least healthy of those below them.
func shownStatuses(report *messages.Report) []shown {
	var children, deeper []shown
	for path, component := range report.All() {
		if path == component.Name {
			children = append(children, shown{path, component})
		} else {
			deeper = append(deeper, shown{path, component})
		}
	}
	return append(children, leastHealthy(deeper, maxComponents)...)
}

// shownDetails returns the least healthy components of each kind, with lease stores among the stores.
func shownDetails(report *messages.Report) []shown {
	byKind := map[messages.Kind][]shown{}
	leaseStores := map[string]bool{} // groups may share one
	for path, component := range report.All() {
		if component.Details == nil {
			continue
		}
		byKind[component.Kind] = append(byKind[component.Kind], shown{path, component})
		group, ok := component.Details.(*messages.LeaseGroupDetails)
		if !ok || group.LeaseStore.Name == "" || leaseStores[group.LeaseStore.Name] {
			continue
		}
		store := &group.LeaseStore
		leaseStores[store.Name] = true
		byKind[messages.KindStore] = append(byKind[messages.KindStore],
			shown{"leaseStores/" + store.Name, &messages.Component{Verdict: store.Verdict, Details: &store.StoreDetails}})
	}
	var all []shown
	for kind, components := range byKind {
		limit := maxComponents
		if kind == messages.KindSupervisor {
			limit = maxSupervisors
		}
		all = append(all, leastHealthy(components, limit)...)
	}
	return all
}

// leastHealthy returns the limit least healthy components. It keeps the order of equals, so that the same series are
// exported from one collection to the next.
func leastHealthy(components []shown, limit int) []shown {
	if len(components) <= limit {
		return components
	}
	slices.SortStableFunc(components, func(a, b shown) int {
		return int(oneIf(b.Status.WorseThan(a.Status)) - oneIf(a.Status.WorseThan(b.Status)))
	})
	return components[:limit]
}

// labels caps the series of the instruments that are recorded, as opposed to observed. The SDK never forgets a recorded
// series, so the series that come first keep their place.
type labels struct {
	transitions firstComers[transition]
	probed      firstComers[string]
}

type transition struct {
	path   string
	status messages.Status
	reason messages.Reason
}

func (l *labels) ofTransition(node string, change messages.Change) metric.MeasurementOption {
	t := transition{change.Path, change.Status, change.Reason}
	l.transitions.offer(t, maxTransitions)
	if !l.transitions[t] {
		child, _, deeper := strings.Cut(t.path, "/")
		t.reason = other
		if deeper {
			t.path = child + "/*"
		}
	}
	return metric.WithAttributes(keyNode.String(node), keyComponent.String(t.path),
		keyState.String(string(t.status)), keyReason.String(string(t.reason)))
}

func (l *labels) ofProbe(node string, probe Probe) metric.MeasurementOption {
	path := probe.Store
	l.probed.offer(path, maxComponents)
	if !l.probed[path] {
		path = other
	}
	return metric.WithAttributes(keyNode.String(node), keyComponent.String(path), keyOutcome.String(string(probe.Outcome)))
}

// firstComers is a set that takes keys until it is full.
type firstComers[Key comparable] map[Key]bool

func (f firstComers[Key]) offer(key Key, limit int) {
	if len(f) < limit {
		f[key] = true
	}
}
