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

// ComponentOption is an argument of an Add method. One that does not apply to that kind of component is
// an error from the call. The zero value does nothing.
type ComponentOption struct {
	name  string
	only  component.Option // the kinds that accept it; none for an option of every kind
	apply func(*wiring) error
}

// wiring is what the options of one Add call came to.
type wiring struct {
	component.Settings
	health             *NodeHealth
	base               *rules.Options // the runtime's, at the time
	changes            []func(*Options)
	answers            []func(error) bool
	check              func(context.Context) (messages.Verdict, error)
	explain            func(context.Context) (messages.Finding, string, error)
	onOverdue          func(context.Context)
	startDelay, period time.Duration
	dependency         bool
	onRemove           []func()
	kinds              []kindChoice
}

// Override changes the thresholds that judge one component. change gets a copy of the runtime's options,
// now and at each [NodeHealth.SetOptions], and should do nothing but change that. Changing an option that does
// not judge this kind of component is an error.
func Override(change func(*Options)) ComponentOption {
	return withFunction("Override", 0, change == nil, func(w *wiring) {
		change((*Options)(&w.Options))
		w.Overridden, w.changes = true, append(w.changes, change)
	})
}

// Required makes a condition, a supervisor or a server's routes part of readiness.
func Required() ComponentOption {
	return ComponentOption{"Required", component.Required, func(w *wiring) error { w.Required = true; return nil }}
}

// Critical says that the node cannot do without this work, so that its standing still for StallTimeout
// fails liveness. That is one actor of a kind; one context of commands, whatever the others finish; a
// supervisor that is overdue; a condition that is DOWN; or, for the process, any goroutine on a mutex. A subscription
// with a stuck partition fails liveness only as a trial, after TrialAfter.
func Critical() ComponentOption {
	return ComponentOption{"Critical", component.Critical, func(w *wiring) error { w.Critical = true; return nil }}
}

// NotCritical says that the node is better off running with a job, a route or an actor that is stuck, than
// restarted for it. Such work is then only DEGRADED.
func NotCritical() ComponentOption {
	return ComponentOption{"NotCritical", component.NotCritical, func(w *wiring) error { w.Critical = false; return nil }}
}

// Every says how often a job is meant to run. It is overdue once it has been idle for half as long again.
// If the job has run before and stays overdue for TrialAfter, a restart is tried, unless the job is [NotCritical].
func Every(period time.Duration) ComponentOption {
	return ComponentOption{"Every", component.Every, func(w *wiring) error {
		w.period = period
		if period <= 0 {
			return fmt.Errorf("the period of Every is %s, and must be > 0", period)
		}
		return nil
	}}
}

// Dependency says that a store is another service, which any work may call. It counts for the work that is
// found to be calling it, with no [WaitsOn], and a call to it that does not return makes it DEGRADED.
//
// Its probe may be nil. It is then no trouble before its first call, and its failures lapse after FailureWindow.
func Dependency() ComponentOption {
	return ComponentOption{"Dependency", component.Dependency, func(w *wiring) error { w.dependency = true; return nil }}
}

// WaitsOn names the stores that some work needs, in place of the default for its kind. While one of them
// is away, that work standing still is no stall, and is not listed among the causes. With no store, the
// work waits on nothing.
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
			w.Waits.Paths = append(w.Waits.Paths, store.store.Path())
		}
		return nil
	}}
}

// Answers marks the errors of a store's calls, or of commands, that are answers, such as a conflict or "not found". They
// count as successes. isAnswer runs on the caller's goroutine. The option may be given several times.
func Answers(isAnswer func(error) bool) ComponentOption {
	return withFunction("Answers", component.Answers, isAnswer == nil, func(w *wiring) { w.answers = append(w.answers, isAnswer) })
}

// ExplainedBy lets a store say what this node's calls wait for. explain is called after a probe has passed,
// under the same context, only while calls do not return, and at most once a tick. It returns
// [messages.FindingOutside] if they wait within the store, [messages.FindingInside] if the store waits for this
// node, and anything else if it cannot tell. The fact is a clause, such as "they wait for a lock on events".
func ExplainedBy(explain func(context.Context) (finding messages.Finding, fact string, err error)) ComponentOption {
	return withFunction("ExplainedBy", component.ExplainedBy, explain == nil, func(w *wiring) { w.explain = explain })
}

// CheckedBy has each sample call check for a condition's verdict, bounded as a store's probe is. An
// error, a panic or a timeout makes the condition DOWN.
func CheckedBy(check func(context.Context) (messages.Verdict, error)) ComponentOption {
	return withFunction("CheckedBy", component.CheckedBy, check == nil, func(w *wiring) { w.check = check })
}

// OnReconcileOverdue tells the host that a reconcile of its lease group has run for ReconcileTimeout, so
// that it can leave the group and let the others run its partitions. The context ends at Close.
func OnReconcileOverdue(tell func(context.Context)) ComponentOption {
	return withFunction("OnReconcileOverdue", component.OnReconcileOverdue, tell == nil, func(w *wiring) { w.onOverdue = tell })
}

// StartDelay is how long a supervisor is meant to wait before its first run.
func StartDelay(delay time.Duration) ComponentOption {
	return ComponentOption{"StartDelay", component.StartDelay, func(w *wiring) error {
		if delay < 0 {
			return fmt.Errorf("StartDelay is %s, and must be >= 0", delay)
		}
		w.startDelay = delay
		return nil
	}}
}

// OnRemove has the component's Remove call release, say to close the connection of its probe. A
// probe that was in flight has been cancelled by then, but may not have ended, or even begun. The option
// may be given several times.
func OnRemove(release func()) ComponentOption {
	return withFunction("OnRemove", 0, release == nil, func(w *wiring) { w.onRemove = append(w.onRemove, release) })
}

func withFunction(name string, only component.Option, isNil bool, set func(*wiring)) ComponentOption {
	return ComponentOption{name, only, func(w *wiring) error {
		if isNil {
			return fmt.Errorf("%s has a nil function", name)
		}
		set(w)
		return nil
	}}
}
