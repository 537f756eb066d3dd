package telemetry

import (
	"context"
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

type transition struct {
	path   string
	status messages.Status
	reason messages.Reason
}

// countTransition counts a change. Past the cap, the change is counted for its kind of component, with no reason.
func (r *Recorder) countTransition(change messages.Change) {
	t := transition{change.Path, change.Status, change.Reason}
	r.transitions.offer(t, maxTransitions)
	if !r.transitions[t] {
		child, _, deeper := strings.Cut(t.path, "/")
		t.reason = other
		if deeper {
			t.path = child + "/*"
		}
	}
	r.instruments().transitions.Add(context.Background(), 1, metric.WithAttributes(keyNode.String(r.config.Node),
		keyComponent.String(t.path), keyState.String(string(t.status)), keyReason.String(string(t.reason))))
}

// timeProbe records how long a probe took. The stores that are past the cap share one series.
func (r *Recorder) timeProbe(ctx context.Context, probe Probe) {
	path := probe.Store
	r.probed.offer(path, maxComponents)
	if !r.probed[path] {
		path = other
	}
	r.instruments().probeDuration.Record(ctx, max(0, probe.End.Sub(probe.Start)).Seconds(),
		metric.WithAttributes(keyNode.String(r.config.Node), keyComponent.String(path), keyOutcome.String(string(probe.Outcome))))
}

// firstComers is a set that takes keys until it is full. It caps the series of an instrument that is recorded, as
// opposed to observed. The SDK never forgets a recorded series, so the series that come first keep their place.
type firstComers[Key comparable] map[Key]bool

func (f firstComers[Key]) offer(key Key, limit int) {
	if len(f) < limit {
		f[key] = true
	}
}
