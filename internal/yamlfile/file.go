// Package yamlfile reads YAML that people write. It forgives quotes and letter case, refuses what it
// does not know, and names the line of every mistake.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodehealth/nodehealth/internal/text"
)

// The limits of one file. Values and depth are counted with every alias written out.
const (
	MaxBytes  = 4 << 20
	MaxValues = 1_000_000
	MaxDepth  = 32
)

// bytesPerValue makes a long text count as many values. Otherwise a few aliases of one long text could exhaust the
// memory.
const bytesPerValue = 64

// File is a parsed file. Reading its values never fails: the first mistake is kept for [File.Err].
type File struct {
	Name      string
	Documents []Value // without the empty ones
	err       error
	setAside  []error // mistakes that did not stop the reading
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse parses data, which errors will call name.
func Parse(name string, data []byte) (*File, error) {
	file := &File{Name: name}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", text.Printable(name), MaxBytes>>20)
	}
	decoder, budget := yaml.NewDecoder(bytes.NewReader(data)), MaxValues
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return file, nil
		}
		if err != nil {
			return nil, errors.New(text.Printable(name + ": " + explain(err, data)))
		}
		root := document.Content[0]
		line := overflow(root, MaxDepth, &budget)
		if line > 0 {
			file.Fail(line, "with its aliases written out, the file passes the limit of %d values, or of %d levels", MaxValues, MaxDepth)
			return nil, file.err
		}
		if value := file.value("a document", root); !value.IsNull() {
			file.Documents = append(file.Documents, value)
		}
	}
}

// explain adds what the parser leaves out of a syntax error in text that was copied from a page.
func explain(err error, data []byte) string {
	// The parser gives this error a line, except on the first, where a Markdown fence would be.
	message := strings.Replace(err.Error(), "yaml: found character", "yaml: line 1: found character", 1)
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		message += fmt.Sprintf("; line %d has a no-break space, which is no space to YAML", 1+bytes.Count(before, []byte("\n")))
	}
	return message
}

// overflow returns the line at which a tree passes a limit, or zero.
func overflow(node *yaml.Node, depth int, budget *int) (line int) {
	*budget -= 1 + len(node.Value)/bytesPerValue
	if *budget < 0 || depth == 0 {
		return node.Line
	}
	if node.Alias != nil && overflow(node.Alias, depth-1, budget) > 0 {
		return node.Line
	}
	for _, child := range node.Content {
		if line := overflow(child, depth-1, budget); line > 0 {
			return line
		}
	}
	return 0
}

// Fail notes a mistake on a line, unless one was noted before.
func (f *File) Fail(line int, format string, args ...any) {
	if f.err == nil {
		message := text.Cut(fmt.Sprintf(format, args...), text.MaxEntry)
		f.err = errors.New(text.Printable(fmt.Sprintf("%s:%d: %s", f.Name, line, message)))
	}
}

// Err returns the mistakes that were set aside, joined with the first mistake that stopped the reading. It returns nil
// if there are none.
func (f *File) Err() error { return errors.Join(append(slices.Clone(f.setAside), f.err)...) }
