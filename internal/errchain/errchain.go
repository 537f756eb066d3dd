// Package errchain looks into errors that cannot be trusted. Its walks are bounded, and survive typed nils, cycles and
// methods that panic. The walks never call an Error method of the host's. [Text] and [Settled] do call one.
package errchain

import "reflect"

const (
	maxDepth  = 128  // of one chain, so that a cycle leaves visits for its siblings
	maxVisits = 4096 // of a whole tree
)

// Is is [errors.Is] within the bounds on depth and visits. It does not allocate.
func Is(err, target error) bool {
	if err == nil || target == nil {
		return err == nil && target == nil
	}
	visits := maxVisits
	return search(err, maxDepth, &visits, func(link error, _ int) bool { return matches(link, target) })
}

// search reports whether any link of err's tree is wanted. It goes at most depth links deep, and tells wanted how much
// of that depth is left.
func search(err error, depth int, visits *int, wanted func(link error, depth int) bool) bool {
	for ; err != nil && depth > 0 && *visits > 0; depth-- {
		*visits--
		if wanted(err, depth) {
			return true
		}
		var joined []error
		err, joined = unwrap(err)
		for _, branch := range joined {
			if search(branch, depth-1, visits, wanted) {
				return true
			}
		}
	}
	return false
}

func matches(err, target error) bool {
	defer ignorePanic()
	if reflect.TypeOf(target).Comparable() && err == target { //nolint:errorlint // one link of the walk
		return true
	}
	matcher, ok := err.(interface{ Is(error) bool })
	return ok && matcher.Is(target)
}

func unwrap(err error) (inner error, joined []error) { //nolint:revive,staticcheck // neither result is a failure
	defer ignorePanic()
	switch wrapper := err.(type) { //nolint:errorlint // one link of the walk
	case interface{ Unwrap() error }:
		return wrapper.Unwrap(), nil
	case interface{ Unwrap() []error }:
		return nil, wrapper.Unwrap()
	}
	return nil, nil
}

func ignorePanic() { _ = recover() }

// Text returns err.Error(), and so may block or panic. For a chain that wraps itself it returns [NoteEndless], because
// calling Error would overflow the stack, and no recover survives that.
func Text(err error) string {
	if Endless(err) {
		return NoteEndless
	}
	return err.Error()
}

// NoteEndless stands for the text of an [Endless] error.
const NoteEndless = "(text unknown: the error wraps itself)"

// Endless reports whether err wraps itself, judging by a depth that no honest chain reaches.
func Endless(err error) bool {
	const deepestHonest = 1 << 12
	visits := 1 << 20
	return search(err, deepestHonest+1, &visits, func(_ error, depth int) bool { return depth == 1 })
}

// Mark returns an error that has err's text, wraps err, and also [Is] mark. It returns nil if err is nil.
func Mark(err, mark error) error {
	if err == nil {
		return nil
	}
	return &marked{error: err, mark: mark}
}

type marked struct {
	error
	mark error
}

func (m *marked) Is(target error) bool { return target == m.mark }

func (m *marked) Unwrap() error { return m.error }
