package hostvalue

import (
	"reflect"
	"sync"
)

// reach is how far a value's methods can get from it. A String method may walk as fmt does, so it is
// called only where the type leaves it nothing dangerous to walk.
type reach int

const (
	itself   reach = iota // numbers, strings, and structs and arrays of them
	finite                // pointers and slices that lead to nothing else, and never back
	anywhere              // whatever leads to a map, an interface, a function, a lock or itself
)

var reaches sync.Map // reflect.Type -> reach

func reachOf(t reflect.Type) reach {
	if known, ok := reaches.Load(t); ok {
		return known.(reach)
	}
	found := explore(t, map[reflect.Type]reach{})
	reaches.Store(t, found)
	return found
}

func explore(t reflect.Type, seen map[reflect.Type]reach) (found reach) {
	if known, ok := seen[t]; ok {
		return known
	}
	seen[t] = anywhere // which is the answer if t turns up inside itself
	defer func() { seen[t] = found }()

	switch t.Kind() {
	case reflect.Map, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return anywhere
	case reflect.Pointer, reflect.Slice:
		return max(finite, explore(t.Elem(), seen))
	case reflect.Array:
		return explore(t.Elem(), seen)
	case reflect.Struct:
		if t.PkgPath() == "sync" { // the goroutine that shows the value may hold that very lock
			return anywhere
		}
		for field := range t.Fields() {
			found = max(found, explore(field.Type, seen))
		}
	}
	return found
}

// Holdings are what the type of an error leads to without leaving its own package. Types of other packages are not
// followed, because most errors wrap others and would then all look alike.
type Holdings uint8

// The holdings.
const (
	HoldsMap Holdings = 1 << iota
	MayWait           // it has a lock, a channel or a function
	HoldsAny          // it has an empty interface, which may hold the changing state of an actor
)

var holdings sync.Map // reflect.Type -> Holdings

// HoldingsOf returns the holdings of an error's type. It does not allocate once it has seen the type.
func HoldingsOf(err error) Holdings {
	t := reflect.TypeOf(err)
	if known, ok := holdings.Load(t); ok {
		return known.(Holdings)
	}
	named := t
	if t.Kind() == reflect.Pointer {
		named = t.Elem()
	}
	held := holdingsIn(t, named.PkgPath(), map[reflect.Type]bool{})
	holdings.Store(t, held)
	return held
}

func holdingsIn(t reflect.Type, home string, seen map[reflect.Type]bool) (held Holdings) {
	if seen[t] {
		return 0
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case kind == reflect.Map:
		return HoldsMap
	case kind == reflect.Chan, kind == reflect.Func, t.PkgPath() == "sync":
		return MayWait
	case kind == reflect.Interface && t.NumMethod() == 0:
		return HoldsAny
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		return holdingsIn(t.Elem(), home, seen)
	case kind == reflect.Struct && (t.Name() == "" || t.PkgPath() == home):
		for field := range t.Fields() {
			held |= holdingsIn(field.Type, home, seen)
		}
	}
	return held
}
