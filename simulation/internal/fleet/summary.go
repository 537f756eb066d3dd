package fleet

import "time"

// Never is the time of an event that did not happen.
const Never time.Duration = -1

// Summary is the outcome of a fleet's run.
type Summary struct {
	Restarts     int
	LeastServing int           // the fewest nodes that were not down for a restart, whether stalled or not
	AllCured     time.Duration // when the last node became ready with no stall, or Never
}

// Summarise returns the outcome of the events that [Play] returned for a plan.
func Summarise(plan Plan, events []Event) Summary {
	s := Summary{LeastServing: len(plan.Nodes), AllCured: Never}
	down, unwell := map[int]bool{}, map[int]bool{}
	for _, e := range events {
		switch e.What {
		case Stalls:
			unwell[e.Node], s.AllCured = true, Never
		case Stops:
			down[e.Node] = true
			s.Restarts, s.LeastServing = s.Restarts+1, min(s.LeastServing, len(plan.Nodes)-len(down))
		case Serves:
			delete(down, e.Node)
			if unwell[e.Node] && !plan.ComesBack {
				delete(unwell, e.Node)
				if len(unwell) == 0 {
					s.AllCured = e.At
				}
			}
		}
	}
	return s
}
