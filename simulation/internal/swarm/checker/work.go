package checker

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Cause is the real reason why some work does not finish.
type Cause int

// The causes.
const (
	Bug     Cause = iota // A fault in the process. A restart cures it, and is owed at the stall timeout.
	Beyond               // A wait beyond the process that no store confirms. A restart is owed as a trial, and no sooner.
	Outage               // A store's trouble, which the store shows. A restart never helps.
	Healthy              // Load, or long work that moves. A restart never helps.
	Hidden               // A cause that the runtime cannot see. It may pass for a bug, and no restart is owed.
)

// work is one piece of the host's work that can stop.
type work struct {
	*Checker
	*Source
	name    string
	part    *component
	timeout time.Duration

	stopped  bool
	cause    Cause
	wait     scenario.Wait
	inFlight int // commands
	standstill

	// Of a listener: its last standstill, and when that ended.
	whileBlocked standstill
	unblockedAt  time.Duration
}

// Because says why some work has stopped. The checker takes work for a [Bug] until it is told otherwise.
func (c *Checker) Because(name string, cause Cause) {
	if w := c.work(name); w.stopped {
		w.cause = cause
	}
}

func (c *Checker) work(name string) *work {
	return find(c.works, func(w *work) bool { return w.name == name })
}

func (c *Checker) doToWork(w *work, step scenario.Step) {
	switch step.Do {
	case scenario.ActorBlock, scenario.ReconcileBegin, scenario.DispatcherWedge, scenario.DriversWedge,
		scenario.JobBegin, scenario.RequestBegin, scenario.ListenerBlock:
		w.stop(step.Wait)
	case scenario.ListenerClose:
		if !w.stopped && c.now-w.unblockedAt <= c.tick { // the loop has accepted nothing in between
			w.stopped, w.standstill = true, w.whileBlocked
		}
		if w.stopped {
			w.cause = Hidden // two faults at once, and either may decide
		}
		w.stop(step.Wait)
	case scenario.ListenerUnblock:
		w.unblockedAt, w.whileBlocked = c.now, w.standstill
		w.release()
	case scenario.ActorUnblock, scenario.ReconcileEnd, scenario.DispatcherHeal, scenario.DriversHeal,
		scenario.JobEnd, scenario.RequestEnd:
		w.release()
	case scenario.ConditionSet:
		if step.Status == messages.Down {
			w.stop(step.Wait)
		} else {
			w.release()
		}
	case scenario.CommandsBegin:
		w.inFlight += cmp.Or(step.Count, 1)
		w.stop(scenario.Wait{}) // the runtime never sees where commands wait
	case scenario.CommandsFinish:
		c.finishCommands(w, cmp.Or(step.Count, 1))
	}
}

// finishCommands notes a sign of life for the group of the commands, and for every other group that is not critical.
func (c *Checker) finishCommands(group *work, count int) {
	for _, w := range c.works {
		if w == group || w.Kind == messages.StallKernel && !w.Critical {
			w.moved()
		}
	}
	group.inFlight = max(group.inFlight-count, 0)
	group.stopped = group.inFlight > 0
}

// stop stops the work or, if the work has stopped already, has it wait elsewhere.
func (w *work) stop(wait scenario.Wait) {
	if w.standing() {
		w.leaveWait()
	} else {
		w.moved()
	}
	w.stopped, w.wait = true, cmp.Or(wait, w.wait)
}

// leaveWait puts off the deadline of all the component's work that waits in the same way, since one waiter leaving looks like progress.
func (w *work) leaveWait() {
	for _, other := range w.works {
		if other.Source == w.Source && other.wait.Place == w.wait.Place {
			other.excuse(w.now)
		}
	}
}

func (w *work) release() {
	if w.wait.Place != "" {
		w.leaveWait()
	}
	w.stopped, w.cause, w.wait = false, Bug, scenario.Wait{}
	if !w.standing() {
		w.moved()
	}
}

func (c *Checker) releaseAll(part *component) {
	for _, w := range c.works {
		if w.part == part {
			w.release()
		}
	}
}

func (w *work) isQueue() bool { return w == w.dispatcher || w == w.drivers }

// standing reports whether the work has stopped, is a queue with a backlog, or has mail that waits for the dispatcher.
func (w *work) standing() bool {
	switch {
	case w.stopped:
		return true
	case w.isQueue():
		return w.host.HasBacklog(w.name)
	default:
		return w.OnDispatcher && w.host.Mail(w.Path) > 0
	}
}

// truth returns the cause of the standstill, or Hidden if the runtime could not know the cause.
func (w *work) truth() Cause {
	queue := w
	if w.OnDispatcher {
		queue = w.dispatcher
	}
	switch {
	case w.stopped && w.cause == Beyond && w.wait.Place == "":
		return Hidden // nothing shows where the work waits
	case w.stopped:
		return w.cause
	case w.now < queue.blindAt+5*w.timeout:
		return Hidden // what arrives while no tick can run is one lump, and may take that long to get through
	default:
		return Healthy
	}
}

func (w *work) trialAfter() time.Duration {
	if w.Options.NoTrials {
		return never / 4
	}
	return max(cmp.Or(w.Options.TrialAfter, 5*w.timeout), w.timeout)
}
