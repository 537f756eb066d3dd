package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// ComponentOption is an argument of an Add method, such as [NodeHealth.AddStore]. The method returns an error if the
// option does not apply to its kind of component. The zero value does nothing.
type ComponentOption struct {
	name  string
	only  component.OptionSet // the bit that a kind must accept; zero if every kind accepts the option
	apply func(*wiring) error
}

// wiring collects the options of one Add call.
type wiring struct {
	component.Settings
	health   *NodeHealth
	kind     *component.Kind
	base     *rules.Options // the runtime's options at the time of the call
	changes  []func(*Options)
	onRemove []func()
	kinds    []kindChoice
	err      error // why the call must fail
}

// Override changes the thresholds that judge one component. The function change gets a copy of the runtime's options,
// now and at each [NodeHealth.SetOptions], and should do nothing but edit that copy. It is an error to change an option
// that does not apply to this kind of component.
func Override(change func(*Options)) ComponentOption {
	return withFunction("Override", 0, change == nil, func(w *wiring) {
		change((*Options)(&w.Options))
		w.Overridden, w.changes = true, append(w.changes, change)
	})
}

// Required makes the node unready while a condition, a supervisor or a server's routes are DOWN.
func Required() ComponentOption {
	return ComponentOption{"Required", component.Required, func(w *wiring) error { w.Required = true; return nil }}
}

// Critical says that the node cannot do without some work. Liveness then fails once the work has stood still for
// StallTimeout. What counts as standing still depends on the component:
//
//   - A kind of actor: any one actor does not move.
//   - A group of commands: no command of the group finishes, whatever other groups finish.
//   - A supervisor: its loop or a named task is overdue.
//   - A condition: it is DOWN.
//   - The process: a goroutine that runs no watched work waits on a mutex.
//   - A subscription: a partition is stuck. Liveness fails only after TrialAfter, as a trial.
func Critical() ComponentOption {
	return ComponentOption{"Critical", component.Critical, func(w *wiring) error { w.Critical = true; return nil }}
}

// NotCritical says that a stuck job, route or actor is not worth a restart. Such work then only makes its component
// DEGRADED.
func NotCritical() ComponentOption {
	return ComponentOption{"NotCritical", component.NotCritical, func(w *wiring) error { w.Critical = false; return nil }}
}

// Every says how often a job is meant to run. The job is overdue once it has been idle for one and a half periods. If
// the job has run before and stays overdue for TrialAfter, a restart is tried, unless the job is [NotCritical].
func Every(period time.Duration) ComponentOption {
	problem := fmt.Sprintf("the period of Every is %s, and must be > 0", period)
	return checked("Every", component.Every, period <= 0, problem, func(w *wiring) { w.Period = period })
}

// Dependency says that a store is another service, which any work may call. The dependency needs no [WaitsOn]: its
// trouble excuses just the work that is found to be calling it. A call that does not return makes the dependency
// DEGRADED.
//
// A dependency's probe may be nil. The dependency is then UP before its first call, and its failures are forgotten
// after FailureWindow.
func Dependency() ComponentOption {
	return ComponentOption{"Dependency", component.Dependency, func(w *wiring) error { w.Dependency = true; return nil }}
}

// WaitsOn names the stores that some work needs, in place of the default for its kind. While one of these stores is
// failing, the work may stand still without failing liveness, and the report does not list the work among its causes.
// With no argument, the work is declared to need no store.
func WaitsOn(stores ...*Store) ComponentOption {
	return ComponentOption{"WaitsOn", component.WaitsOn, func(w *wiring) error {
		w.Waits.Named = true
		for _, store := range stores {
			switch {
			case store == nil:
				return errors.New("WaitsOn has a nil store")
			case store.health != w.health:
				return errors.New("WaitsOn has a store of another runtime")
			}
			w.Waits.Paths = append(w.Waits.Paths, store.inner.Path())
		}
		return nil
	}}
}

// Answers says which errors are ordinary answers, such as a conflict or "not found". Such an error from a store's call,
// or from a command, counts as a success. The function isAnswer runs on the caller's goroutine. The option may be given
// several times.
func Answers(isAnswer func(error) bool) ComponentOption {
	return withFunction("Answers", component.Answers, isAnswer == nil, func(w *wiring) { w.Answers = append(w.Answers, isAnswer) })
}

// ExplainedBy lets a store say why this node's calls do not return. The runtime calls explain only while calls hang,
// and at most once a tick. It does so just after a probe has passed, with that probe's context.
//
// The function returns [messages.FindingOutside] if the calls wait within the store, [messages.FindingInside] if the
// store waits for this node, and anything else if it cannot tell. The fact is a clause, such as "they wait for a lock
// on events".
func ExplainedBy(explain func(context.Context) (finding messages.Finding, fact string, err error)) ComponentOption {
	return withFunction("ExplainedBy", component.ExplainedBy, explain == nil, func(w *wiring) { w.Explain = explain })
}

// CheckedBy has the runtime call check at each sample, to get a condition's verdict. The check has the same timeout as
// a store's probe. An error, a panic or a timeout makes the condition DOWN.
func CheckedBy(check func(context.Context) (messages.Verdict, error)) ComponentOption {
	return withFunction("CheckedBy", component.CheckedBy, check == nil, func(w *wiring) { w.Check = check })
}

// OnReconcileOverdue has tell called when a reconcile of the lease group has run for ReconcileTimeout. The host can
// then leave the group, so that other nodes take its partitions. The context ends at [NodeHealth.Close].
func OnReconcileOverdue(tell func(context.Context)) ComponentOption {
	return withFunction("OnReconcileOverdue", component.OnReconcileOverdue, tell == nil, func(w *wiring) { w.OnOverdue = tell })
}

// StartDelay says how long a supervisor is meant to wait before its first run. That time does not count towards
// RunTimeout.
func StartDelay(delay time.Duration) ComponentOption {
	problem := fmt.Sprintf("StartDelay is %s, and must be >= 0", delay)
	return checked("StartDelay", component.StartDelay, delay < 0, problem, func(w *wiring) { w.StartDelay = delay })
}

// OnRemove has release called when the component is removed, for example to close the connection of its probe. A probe
// in flight has been cancelled by then, but may not have ended, or even begun. The option may be given several times.
func OnRemove(release func()) ComponentOption {
	return withFunction("OnRemove", 0, release == nil, func(w *wiring) { w.onRemove = append(w.onRemove, release) })
}

// checked returns an option that fails with a problem if its argument is invalid, and otherwise calls set.
func checked(name string, only component.OptionSet, invalid bool, problem string, set func(*wiring)) ComponentOption {
	return ComponentOption{name, only, func(w *wiring) error {
		if invalid {
			return errors.New(problem)
		}
		set(w)
		return nil
	}}
}

func withFunction(name string, only component.OptionSet, isNil bool, set func(*wiring)) ComponentOption {
	return checked(name, only, isNil, name+" has a nil function", set)
}
