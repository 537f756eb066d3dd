package errchain

import (
	"fmt"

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
	if visits := maxVisits; holdings(err, preformatted, &visits)&^hostvalue.MayWait == 0 {
		return err.Error()
	}
	text := fmt.Sprintf("<%T>", err)
	if inner := unwrapFirst(err); inner != nil && depth > 0 {
		text += ": " + statelessText(inner, depth-1)
	}
	return text
}

// Explained returns an error of a panic's kind, whose text is what explain makes of the panic's text. Like the panic's
// own Error method, explain runs only when the text is read.
func Explained(panicked error, explain func(text string) string) error {
	return &reworded{panicked, func() string { return explain(panicked.Error()) }}
}
