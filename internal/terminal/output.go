package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// View is an answer that can be drawn for a person, and encodes as JSON for a script.
type View interface {
	Draw(*Page)
}

// Output is how the user asked to be shown a view.
type Output struct {
	Watching bool
	asJSON   bool
	interval time.Duration
}

// AddJSONFlag gives cmd the flag --json.
func (o *Output) AddJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON, for scripts")
}

// AddWatchFlags gives cmd the flags --watch and --interval.
func (o *Output) AddWatchFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.Watching, "watch", "w", false, "ask again and again, until interrupted")
	cmd.Flags().DurationVar(&o.interval, "interval", 2*time.Second, "the pause between rounds of --watch")
}

// Show writes the view that fresh returns, once or for as long as the user watches.
func (o *Output) Show(cmd *cobra.Command, fresh func() (View, error)) error {
	if o.Watching {
		return o.watch(cmd.Context(), cmd.OutOrStdout(), fresh)
	}
	view, err := fresh()
	if err != nil {
		return err
	}
	if o.asJSON {
		return writeJSON(cmd.OutOrStdout(), view, "  ")
	}
	var page Page
	view.Draw(&page)
	return page.Print(cmd.OutOrStdout())
}

// silence is a round of --watch that got no answer.
type silence struct {
	Error string `json:"error"`
}

func (s silence) Draw(page *Page) { page.Line(Red.Text(s.Error)) }

// watch writes a fresh view after each interval until ctx ends. On a terminal each takes the place of the last;
// elsewhere they follow each other, and JSON takes a line each.
func (o *Output) watch(ctx context.Context, out io.Writer, fresh func() (View, error)) error {
	if o.interval <= 0 {
		return fmt.Errorf("--interval is %v; it must be above zero", o.interval)
	}
	for {
		view, err := fresh()
		if ctx.Err() != nil { // the round was cut short, and would blame the nodes
			return nil
		}
		if err != nil {
			view = silence{Error: err.Error()}
		}
		if err := o.frame(out, view); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.interval):
		}
	}
}

func (o *Output) frame(out io.Writer, view View) error {
	if o.asJSON {
		return writeJSON(out, view, "")
	}
	var page Page
	page.Line(Faint.Textf("%s, every %v", time.Now().Format(time.DateTime), o.interval))
	view.Draw(&page)
	descriptor, isScreen := screen(out)
	if !isScreen {
		page.Line()
		return page.Print(out)
	}
	if width, height, err := term.GetSize(descriptor); err == nil && width > 0 {
		page.fit(width, height)
	}
	const homeAndClear = "\x1b[H\x1b[J"
	page.lines[0] = append([]Span{{text: homeAndClear}}, page.lines[0]...)
	return page.Print(out)
}

// fit drops the end of a page that is too long for the screen, since what matters most is at the top.
func (p *Page) fit(width, height int) {
	room := height - 2 // a row for the note, and one for the cursor
	for i, line := range p.lines {
		length := 0
		for _, span := range line {
			length += utf8.RuneCountInString(span.text)
		}
		room -= max((length+width-1)/width, 1)
		if room < 0 {
			p.lines = append(p.lines[:i], []Span{Faint.Textf("(%s more)", Count(len(p.lines)-i, "line"))})
			return
		}
	}
}

// writeJSON also escapes the control and bidi characters above ASCII, which encoding/json lets through.
func writeJSON(out io.Writer, view View, indent string) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(view); err != nil {
		return err
	}
	escaped := bufio.NewWriterSize(out, 1<<20)
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			_, _ = escaped.WriteRune(r) // Flush has the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(escaped, `\u%04x`, unit)
		}
	}
	return escaped.Flush()
}
