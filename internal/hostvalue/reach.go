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

// HoldsState reports whether the type of an error leads to a map or an empty interface, without leaving its
// own package. Such an error may be the state of an actor, which goes on changing. Its whole reach would
// rule out most errors, since they wrap others.
func HoldsState(err error) bool {
	t := reflect.TypeOf(err)
	named := t
	if t.Kind() == reflect.Pointer {
		named = t.Elem()
	}
	return holdsState(t, named.PkgPath(), map[reflect.Type]bool{})
}

func holdsState(t reflect.Type, home string, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Map:
		return true
	case reflect.Interface:
		return t.NumMethod() == 0
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return holdsState(t.Elem(), home, seen)
	case reflect.Struct:
		if t.Name() != "" && t.PkgPath() != home {
			return false
		}
		for field := range t.Fields() {
			if holdsState(field.Type, home, seen) {
				return true
			}
		}
	}
	return false
}
