package errchain

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/nodehealth/nodehealth/internal/hostvalue"
)

// NotePanicked stands for the text of an error whose Error method panicked.
const NotePanicked = "(text unknown: its Error method panicked)"

// FromPanic makes an error of a recovered value. Its [Type] is "panic" unless the value is an error.
// The value is not formatted until Error is called.
func FromPanic(value any) error { return &panicked{value} }

type panicked struct{ value any }

// Error is called after the code that panicked has gone on, so it reads nothing that such code may still change.
func (p *panicked) Error() (text string) {
	defer func() {
		if recover() != nil { // recovered here, because fmt would walk the value of this second panic
			text = fmt.Sprintf("panic: <%T> %s", p.value, NotePanicked)
		}
	}()
	err, isError := p.value.(error)
	switch {
	case !isError:
		return "panic: " + hostvalue.Describe(p.value)
	case Endless(err):
		return "panic: " + NoteEndless
	}
	return "panic: " + statelessText(err, maxDepth)
}

func (p *panicked) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// statelessText returns err's text. If that text may be made from state that changes, it returns err's type and the
// text of the error that err wraps.
func statelessText(err error, depth int) string {
	if visits := maxVisits; !holdsState(err, &visits) {
		return err.Error()
	}
	text := fmt.Sprintf("<%T>", err)
	if inner := unwrapFirst(err); inner != nil && depth > 0 {
		text += ": " + statelessText(inner, depth-1)
	}
	return text
}

func holdsState(err error, visits *int) bool {
	if err == nil || slices.Contains(preformatted, reflect.TypeOf(err)) {
		return false
	}
	*visits--
	if *visits < 0 || hostvalue.HoldsState(err) {
		return true
	}
	inner, joined := unwrap(err)
	return holdsState(inner, visits) || slices.ContainsFunc(joined, func(branch error) bool { return holdsState(branch, visits) })
}

// Explained returns an error of err's kind, whose text is what explain makes of err's text. Like err's own Error
// method, explain runs only when the text is read.
func Explained(err error, explain func(text string) string) error { return &explained{err, explain} }

type explained struct {
	err     error
	explain func(string) string
}

func (e *explained) Error() string { return e.explain(e.err.Error()) }
func (e *explained) Unwrap() error { return e.err }
