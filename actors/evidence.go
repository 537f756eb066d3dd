package actors

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// The functions by which goroutines are known in a profile.
var (
	inWatchedActor = methodsOf[watchedActor]() + "Invoke"
	inCell         = methodsOf[cell]() + "Receive"
	inAggregator   = methodsOf[aggregator]() + "Receive"
)

// observer reads real stacks.
var observer = evidence.Observer{
	Work:     []string{inWatchedActor, methodsOf[Run]() + "execute"},
	Labelled: methodsOf[watchedActor]() + "withLabels",
	Call:     methodsOf[Operation]() + "Do",
}

// methodsOf is how the names of the methods of *T start.
func methodsOf[T any]() string {
	t := reflect.TypeFor[T]()
	return fmt.Sprintf("%s.(*%s).", t.PkgPath(), t.Name())
}

// simulated reports whether the runtime runs in a simulation, where real stacks, disks and metrics would
// make one seed give different runs.
func (h *NodeHealth) simulated() bool {
	_, isReal := h.scheduler.(*seam.Real)
	return !isReal
}

// describe says what is stuck, and which goroutines to look at. s is nil for the runtime stall. Otherwise
// the caller holds the mutex of its cell.
func (s *stall) describe(r rules.StallReport) (subject string, suspects []evidence.Suspects) {
	age := evidence.Age(r.Age)
	switch r.Kind {
	case messages.StallDispatcher:
		return fmt.Sprintf("the dispatcher %s has run nothing for %s", r.Source, age), s.workers()
	case messages.StallDrivers:
		return fmt.Sprintf("the pool %s has run nothing for %s", r.Source, age), s.workers()
	case messages.StallReconcile:
		return fmt.Sprintf("a reconcile of %s has been running for %s", r.Source, age), s.workers()
	case messages.StallKernel:
		commands := "no command in flight"
		if r.Source != "" {
			commands = "no command of " + r.Source
		}
		return commands + " has finished for " + age, []evidence.Suspects{evidence.Inside(inWatchedActor).Perhaps(), evidence.Blocked(), evidence.HostCode()}
	case messages.StallActor:
		return s.cell.component.(*census).describeStillest(r.Source, age)
	case messages.StallSupervisor:
		return fmt.Sprintf("the supervisor %s has been silent for %s", r.Source, age), s.workers()
	case messages.StallCondition:
		return fmt.Sprintf("the condition %s has been DOWN for %s", r.Source, age), nil
	case messages.StallRestart:
		return fmt.Sprintf("%s has had an error that only a restart cures for %s", r.Source, age), nil
	default:
		inside := inCell
		if r.Source == seam.AggregatorPath {
			inside = inAggregator
		}
		return fmt.Sprintf("the health runtime's own actor %s has not answered for %s", r.Source, age), []evidence.Suspects{evidence.Inside(inside)}
	}
}

func (s *stall) workers() []evidence.Suspects {
	return []evidence.Suspects{observer.Suspects(s.suspectedWork()), evidence.Blocked(), evidence.HostCode()}
}

// suspectedWork is all of the work that has been still for long enough to matter.
func (s *stall) suspectedWork() evidence.Work {
	h := s.cell.health
	now := h.watched()
	work := s.goroutines(func(since time.Duration) bool { return now-since >= s.rule.Timeout/3 })
	work.Still, work.Others = now, h.unlabelledActors()
	return work
}

func (c *census) describeStillest(kind, age string) (subject string, suspects []evidence.Suspects) {
	w := c.stillest
	if w == nil {
		return fmt.Sprintf("%s has been stopped for %s", actorName(kind, c.stillestID), age), nil
	}
	name, message := actorName(kind, w.id), strings.TrimLeft(w.inside(), "*")
	if message == "" {
		return fmt.Sprintf("%s has had mail and taken none for %s", name, age), []evidence.Suspects{evidence.Blocked()}
	}
	work := c.stall.suspectedWork()
	if w.labels != nil {
		work.Pieces = []evidence.Piece{w.piece()}
	}
	return fmt.Sprintf("%s has been in %s for %s", name, message, age), []evidence.Suspects{observer.Suspects(work)}
}

// actorName is such as "accounts/42". Many hosts' ids start with the kind already.
func actorName(kind, id string) string {
	if id == kind || strings.HasPrefix(id, kind+"/") {
		return pidText(id)
	}
	return kind + "/" + pidText(id)
}

func describeFatal(f *messages.Fatal) string {
	return fmt.Sprintf("a fatal error (%s) came%s", f.Error, rules.Whence(f.Origin))
}
