package routes

import (
	"context"
	"runtime/pprof"
	"strconv"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// labelTicks bounds a route's labels, which CPU profiles carry too. It is a prime, so that looks do not fall
// in step with it.
const labelTicks = 61

// labels are shared by the requests of one route and tick. One each would make a profile as large as a traceback.
type labels struct {
	tick  uint64
	name  string
	set   pprof.LabelSet
	alone context.Context // has no others
}

func (s *Routes) labelsOf(r *route) *labels {
	tick := s.node.Timeline().Ticks
	l := r.labels.Load()
	if l == nil || l.tick != tick {
		l = &labels{tick: tick, name: r.rule.Name + " " + strconv.FormatUint(tick%labelTicks, 10)}
		l.set = pprof.Labels(evidence.SourceKey, s.Source(), evidence.LabelKey, l.name)
		l.alone = pprof.WithLabels(context.Background(), l.set)
		r.labels.Store(l)
	}
	return l
}

// addedTo keeps the host's own labels, and allocates nothing if it has none.
func (l *labels) addedTo(ctx context.Context) context.Context {
	hasOwn := false
	pprof.ForLabels(ctx, func(string, string) bool { hasOwn = true; return false })
	if hasOwn {
		return pprof.WithLabels(ctx, l.set)
	}
	return l.alone
}
