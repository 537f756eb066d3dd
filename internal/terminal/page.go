// Package terminal writes for a person's terminal. It escapes all text, so that text from a node cannot move the
// cursor, change a colour or start a line.
package terminal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// Style is the parameter of an ANSI escape.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
)

// StyleOf returns the colour of a status.
func StyleOf(status messages.Status) Style {
	switch status {
	case messages.Up:
		return Green
	case messages.Degraded:
		return Yellow
	default:
		return Red
	}
}

// Span is text in one style.
type Span struct {
	style Style
	text  string
}

// Text returns a span of the content in this style, with control characters escaped.
func (s Style) Text(content string) Span { return Span{s, text.Printable(content)} }

// Textf is [Style.Text] with a format.
func (s Style) Textf(format string, args ...any) Span { return s.Text(fmt.Sprintf(format, args...)) }

// Status makes a span of a status in its colour.
func Status(status messages.Status) Span { return StyleOf(status).Text(string(status)) }

// Page is a screenful that is being put together.
type Page struct {
	lines   [][]Span
	heading string // waits for the first line of its section
}

// Heading starts a section, which lasts until the next heading or blank line. An empty section is left out.
func (p *Page) Heading(title string) { p.heading = title }

// Line adds a line. With no spans, the line is blank.
func (p *Page) Line(spans ...Span) {
	if p.heading != "" && len(spans) > 0 {
		p.lines = append(p.lines, nil, []Span{Bold.Text(p.heading)})
	}
	p.lines, p.heading = append(p.lines, spans), ""
}

// Linef adds a line of plain text, without the spaces at its end.
func (p *Page) Linef(format string, args ...any) {
	p.Line(Plain.Text(strings.TrimRight(fmt.Sprintf(format, args...), " ")))
}

// Omitted says how many items of a list were left out, if any were. The format has one %d, for the count.
func (p *Page) Omitted(format string, count int) {
	if count > 0 {
		p.Line(Faint.Textf(format, count))
	}
}

// widestColumn has room for the longest name. A longer cell juts out, or it would pad every other row to its length.
const widestColumn = text.MaxName + 16

// padding is shared by all the gaps.
var padding = strings.Repeat(" ", widestColumn+2)

// Table adds rows whose columns line up. A row's last cell may be of any length, and a column that is empty
// throughout takes no room.
func (p *Page) Table(indent int, rows [][]Span) {
	var widths []int
	for i, row := range rows {
		for len(row) > 0 && row[len(row)-1].text == "" {
			row = row[:len(row)-1]
		}
		rows[i] = row
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			if column < len(row)-1 && cell.text != "" {
				widths[column] = max(widths[column], min(utf8.RuneCountInString(cell.text), widestColumn)+2)
			}
		}
	}
	for _, row := range rows {
		line := make([]Span, 0, 2*len(row))
		gap := indent
		for column, cell := range row {
			line = append(line, Span{text: padding[:gap]}, cell)
			gap = max(widths[column]-utf8.RuneCountInString(cell.text), min(widths[column], 2))
		}
		p.Line(line...)
	}
}

// Print writes the page, in colour if out is a terminal and the user has not asked for none.
func (p *Page) Print(out io.Writer) error {
	_, isScreen := screen(out)
	return p.render(out, isScreen && os.Getenv("NO_COLOR") == "")
}

// PrintPlain writes the page without colour.
func (p *Page) PrintPlain(out io.Writer) error { return p.render(out, false) }

func (p *Page) render(out io.Writer, colour bool) error {
	buffered := bufio.NewWriterSize(out, 1<<20) // so that a page of any usual size is one write
	for _, line := range p.lines {
		for _, span := range line {
			shown := span.text
			if colour && span.style != Plain && shown != "" {
				shown = "\x1b[" + string(span.style) + "m" + shown + "\x1b[0m"
			}
			_, _ = buffered.WriteString(shown) // Flush has the error
		}
		_, _ = buffered.WriteString("\n")
	}
	return buffered.Flush()
}

// screen returns the descriptor of out, if it is a terminal that understands escapes.
func screen(out io.Writer) (descriptor int, is bool) {
	file, ok := out.(*os.File)
	if !ok {
		return 0, false
	}
	descriptor = int(file.Fd())
	return descriptor, term.IsTerminal(descriptor) && os.Getenv("TERM") != "dumb"
}

// Diagnosis writes what is wrong, whether a restart will help, and what to do.
func (p *Page) Diagnosis(d messages.Diagnosis) {
	p.Line(Plain.Text("  " + d.Summary))
	p.Line(Bold.Text("  " + d.RestartHelps.Sentence()))
	p.Line(Faint.Text("  Next: "), Plain.Text(d.NextStep))
}
