package fleet

import "time"

// Never stands for a time when the thing did not happen.
const Never time.Duration = -1

// Summary is what a run came to.
type Summary struct {
	Restarts     int
	LeastServing int           // nodes that no kubelet had taken down, stalled or not
	AllCured     time.Duration // when the last node was ready with no stall, for good
}

// Summarise reads the events of a plan's run.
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
		default:
		}
	}
	return s
}
