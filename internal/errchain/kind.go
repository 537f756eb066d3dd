package errchain

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"syscall"

	"github.com/nodehealth/nodehealth/internal/text"
)

var (
	// preformatted are the wrappers of fmt.Errorf, whose text is made when they are.
	preformatted = []reflect.Type{reflect.TypeOf(fmt.Errorf("%w", io.EOF)), reflect.TypeOf(fmt.Errorf("%w%w", io.EOF, io.EOF))}
	// wrappers are the types that say nothing of what went wrong.
	wrappers = append(slices.Clip(preformatted), reflect.TypeOf(errors.Join(io.EOF)), reflect.TypeFor[*marked](), reflect.TypeFor[*reworded]())
	// catchAlls are the types that unrelated errors share. Their Error methods cannot block.
	catchAlls = []reflect.Type{reflect.TypeOf(errors.New("")), reflect.TypeFor[syscall.Errno]()}
)

// Kind is what errors that say the same have in common.
type Kind struct {
	Type    string
	Wording text.Wording // zero where the type says enough
}

// KindOf returns the kind of the innermost error that is not a mere wrapper. It does not allocate.
func KindOf(err error) Kind {
	if known, ok := err.(*typed); ok { //nolint:errorlint // it must not unwrap
		return known.kind
	}
	switch cause := innermost(err).(type) { //nolint:errorlint // it is unwrapped already
	case nil:
		return Kind{}
	case *panicked:
		message, _ := cause.value.(string)
		return Kind{Type: "panic", Wording: text.WordingOf(message)}
	default:
		kind := Kind{Type: reflect.TypeOf(cause).String()}
		if slices.Contains(catchAlls, reflect.TypeOf(cause)) {
			kind.Wording = text.WordingOf(cause.Error())
		}
		return kind
	}
}

// Type names the innermost type in err that is not a mere wrapper, such as "syscall.Errno". Among joined errors it
// follows the first. It returns an empty string for nil.
func Type(err error) string {
	return KindOf(err).Type
}

func innermost(err error) error {
	found := err
	for depth := 0; err != nil && depth < maxDepth; depth++ {
		if !slices.Contains(wrappers, reflect.TypeOf(err)) {
			found = err
		}
		err = unwrapFirst(err)
	}
	return found
}

func unwrapFirst(err error) error {
	inner, joined := unwrap(err)
	if len(joined) > 0 {
		return joined[0]
	}
	return inner
}

// Typed returns an error that has err's text and wraps err. [Type] and [KindOf] of the result call none of err's
// methods, so the result may be stored while a mutex is held. Typed returns nil if err is nil.
func Typed(err error) error {
	if err == nil {
		return nil
	}
	return &typed{Settled(err), KindOf(err)}
}

type typed struct {
	error
	kind Kind
}

func (t *typed) Unwrap() error { return t.error }
