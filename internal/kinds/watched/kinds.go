package watched

import (
	"maps"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	// maxKinds bounds the kinds that one system finds. Further actors share otherKind.
	maxKinds  = 256
	otherKind = "other"
)

// Identity is what the actors of one kind have in common: their Go type, or their function.
type Identity struct {
	of       reflect.Type
	function uintptr
}

// IdentityOf returns the identity of an actor. A type and a pointer to that type have the same identity.
func IdentityOf(a actor.Actor) Identity {
	if function, isFunction := a.(actor.ReceiveFunc); isFunction {
		return Identity{function: reflect.ValueOf(function).Pointer()}
	}
	of := reflect.TypeOf(a)
	if of != nil && of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	return Identity{of: of}
}

// fullName has the path of the package, as in "example.com/shop/bank.account".
func (id Identity) fullName() string {
	switch {
	case id.of == nil:
		return strings.TrimSuffix(runtime.FuncForPC(id.function).Name(), "-fm")
	case id.of.Name() == "":
		return "unnamed"
	default:
		return id.of.PkgPath() + "." + id.of.Name()
	}
}

var importFolders = regexp.MustCompile(`[^\[\],* ]*/`)

// String returns a name that is valid for a component, such as "bank.account".
func (id Identity) String() string {
	name := text.Cut(importFolders.ReplaceAllString(id.fullName(), ""), text.MaxName-8) // with room for a number
	if !text.ValidName(name) {
		return otherKind
	}
	return name
}

// Kinds sorts the actors of a system into kinds, which it adds as it meets them.
type Kinds struct {
	add func(name string) *Actors

	// known has an entry for each type and function that has been met, so the program's text bounds it. It is
	// replaced and never changed in place. A nil kind is one that is left out.
	known atomic.Pointer[map[Identity]*Actors]

	mu     sync.Mutex // guards the rest, and the writing of known
	byName map[string]*Actors
}

// NewKinds returns Kinds that call add for the component of each new kind. add returns nil if the node takes no more.
func NewKinds(add func(name string) *Actors) *Kinds {
	k := &Kinds{add: add, byName: map[string]*Actors{}}
	k.known.Store(&map[Identity]*Actors{})
	return k
}

// Assign puts the actors with an identity under a kind of the host's choice, or leaves them out if kind is nil.
// It reports whether the identity was still free.
func (k *Kinds) Assign(id Identity, kind *Actors) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, taken := (*k.known.Load())[id]
	if !taken {
		k.assign(id, kind)
	}
	return !taken
}

func (k *Kinds) assign(id Identity, kind *Actors) {
	next := maps.Clone(*k.known.Load())
	next[id] = kind
	k.known.Store(&next)
}

// of returns the kind of an actor, or nil if the actor is left out.
func (k *Kinds) of(a actor.Actor) *Actors {
	id := IdentityOf(a)
	if kind, known := (*k.known.Load())[id]; known {
		return kind
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	kind, known := (*k.known.Load())[id]
	if !known {
		kind = k.discover(id)
		k.assign(id, kind)
	}
	return kind
}

func (k *Kinds) discover(id Identity) *Actors {
	if protoactor.Owns(id.fullName()) {
		return nil
	}
	// The compiler may copy a function, so two identities with one full name are one kind.
	key, name := id.fullName(), id.String()
	if k.byName[key] == nil && len(k.byName) >= maxKinds {
		key, name = otherKind, otherKind
	}
	if k.byName[key] == nil {
		k.byName[key] = k.add(name)
	}
	return k.byName[key]
}
