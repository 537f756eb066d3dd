package actors

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/watched"
	"github.com/nodehealth/nodehealth/internal/runtime"
)

// System is an actor system of the host's, all of whose actors are watched.
type System struct {
	handle[*watched.System]
	options []ComponentOption // the options that the system's kinds inherit

	mu      sync.Mutex // guards the rest
	kinds   []handle[*watched.Actors]
	removed bool
}

// WatchSystem watches every actor that is spawned from system.Root from now on, and all their descendants. Call it
// before the first spawn, before a cluster or remoting is started, and after system.Root has got any spawn middleware.
// WatchSystem must not run while other goroutines use the system.
//
// Actors are grouped into kinds by their Go type or their function, as in "actors/bank.account". An actor that is
// deadlocked fails liveness. A kind is DEGRADED if its requests go unanswered or a mailbox only grows. The component
// "actors/system" shows dead letters, requests to other nodes, and any actor that is not watched. An actor whose
// Props have [Actors.Watch] stays under that kind.
//
// The options [NotCritical], [WaitsOn] and [Override] apply to every kind. The other options are [Kind], [LeaveOut] and
// [OnRemove]. WatchSystem returns an error if the system is nil, or is watched already.
func (h *NodeHealth) WatchSystem(system *actor.ActorSystem, options ...ComponentOption) (*System, error) {
	if system == nil || system.Root == nil {
		return nil, errors.New("WatchSystem: the actor system is nil, or was not made by actor.NewActorSystem")
	}
	s := &System{options: slices.Clone(options)}
	var wired *wiring
	err := withFreeName("system", func(name string) (err error) {
		wired = h.wire(watched.SystemKind, name, options)
		s.handle, err = enrol(wired, watched.NewSystem)
		return err
	})
	if err != nil {
		return nil, err
	}
	kinds := watched.NewKinds(s.addFoundKind)
	err = s.addChosenKinds(kinds, wired.kinds)
	if err == nil {
		err = s.inner.Attach(system, kinds, h.simulation)
	}
	if err != nil {
		s.onRemove = nil
		s.Remove()
		return nil, fmt.Errorf("WatchSystem: %w", err)
	}
	return s, nil
}

// withFreeName calls add with a name, and then with that name and a number for as long as the name is taken.
func withFreeName(name string, add func(name string) error) error {
	err := add(name)
	for number := 2; errors.Is(err, runtime.ErrNameTaken); number++ {
		err = add(fmt.Sprint(name, "-", number))
	}
	return err
}

func (s *System) addChosenKinds(kinds *watched.Kinds, choices []kindChoice) error {
	for _, choice := range choices {
		var kind *watched.Actors
		if !choice.leftOut {
			var err error
			kind, err = s.addKind(choice.name, choice.options)
			if err != nil {
				return err
			}
		}
		id := watched.IdentityOf(choice.sample)
		wasFree := kinds.Assign(id, kind)
		if !wasFree {
			return fmt.Errorf("%s is given to Kind or LeaveOut more than once", id)
		}
	}
	return nil
}

// addFoundKind runs inside the host's call of Spawn, so an error can only go to the log.
func (s *System) addFoundKind(name string) (kind *watched.Actors) {
	err := withFreeName(name, func(name string) (err error) {
		kind, err = s.addKind(name, nil)
		return err
	})
	if err != nil {
		s.cell.StoreError(err, "watch", false)
	}
	return kind
}

// addKind returns nil once the system has been removed.
func (s *System) addKind(name string, own []ComponentOption) (*watched.Actors, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed {
		return nil, nil
	}
	h, ofKind := s.health, *watched.SystemKind
	ofKind.Noun, ofKind.Accepts = watched.Kind.Noun, ofKind.Accepts&^component.ActorKinds
	inherited := slices.DeleteFunc(slices.Clone(s.options), func(o ComponentOption) bool { return o.only == component.ActorKinds })
	// The stores that a kind waits on replace the system's, and the system's OnRemove is its own.
	disinherit := ComponentOption{apply: func(w *wiring) error {
		w.onRemove = nil
		if slices.ContainsFunc(own, func(o ComponentOption) bool { return o.only == component.WaitsOn }) {
			w.Waits = component.Waits{}
		}
		return nil
	}}
	added, err := enrol(h.wire(&ofKind, name, slices.Concat(inherited, []ComponentOption{disinherit}, own)), watched.New)
	if err != nil {
		return nil, err
	}
	s.kinds = append(s.kinds, added)
	return added.inner, nil
}

// Progress reports that an actor is making progress within a long message. The time for which the actor counts as stuck
// starts again from zero.
func (s *System) Progress(pid *actor.PID) { s.inner.Progress(pid.GetId()) }

// Dismiss stops reporting an actor that its supervisor has stopped for good, and forgets that actor's dead letters so
// far.
func (s *System) Dismiss(pid *actor.PID) {
	s.inner.Dismiss(pid.GetId())
	s.mu.Lock()
	kinds := s.kinds
	s.mu.Unlock()
	for _, kind := range kinds {
		kind.inner.Dismiss(pid.GetId())
	}
}

// Remove takes the system and its kinds out of the node. Its actors go on, unwatched.
func (s *System) Remove() {
	s.mu.Lock()
	kinds := s.kinds
	s.kinds, s.removed = nil, true
	s.mu.Unlock()
	for _, kind := range kinds {
		kind.remove()
	}
	s.remove()
	s.inner.Detach()
}

// kindChoice is one use of [Kind] or [LeaveOut].
type kindChoice struct {
	sample  actor.Actor
	leftOut bool
	name    string
	options []ComponentOption
}

// Kind names the actors of a watched system that have the same Go type as sample, such as &account{}. For actors
// that are made from a function, pass actor.ReceiveFunc(thatFunction). The sample is never run.
//
// The options apply on top of the system's options. They are [Critical], [NotCritical], [WaitsOn], [Override] and
// [OnRemove].
func Kind(name string, sample actor.Actor, options ...ComponentOption) ComponentOption {
	return choose("Kind", kindChoice{sample: sample, name: name, options: options})
}

// LeaveOut keeps [NodeHealth.WatchSystem] from watching the actors that have the same Go type or function as sample.
// Their children are still watched. See [Kind] for how to make a sample.
func LeaveOut(sample actor.Actor) ComponentOption {
	return choose("LeaveOut", kindChoice{sample: sample, leftOut: true})
}

func choose(option string, choice kindChoice) ComponentOption {
	function, isFunction := choice.sample.(actor.ReceiveFunc)
	isNil := choice.sample == nil || isFunction && function == nil
	return checked(option, component.ActorKinds, isNil, option+" has a nil sample", func(w *wiring) { w.kinds = append(w.kinds, choice) })
}
