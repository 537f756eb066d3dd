package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scope has the imports and the variables that a sample may use without declaring them.
const scope = "testdata/scope.go"

// inOtherModules are the tests that compile the samples whose imports this module does not have.
var inOtherModules = []string{root + "/benchmarks/moving/moving_test.go", root + "/integration/routers/routers_test.go"}

func TestEveryGoSampleCompiles(t *testing.T) {
	c := newCompiler(t)
	samples := 0
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range codeBlock.FindAllStringSubmatchIndex(text, -1) {
			language, code := text[at[2]:at[3]], text[at[4]:at[5]]
			if language == "go" && !isInAnotherModule(t, code) {
				samples++
				assert.NoError(t, c.check(page, 1+strings.Count(text[:at[4]], "\n"), code))
			}
		}
	}
	assert.Positive(t, samples)

	t.Run("a wrong sample does not", func(t *testing.T) {
		assert.ErrorContains(t, c.check("page.md", 7, "health.AddJobs(`billing`)\n"), "page.md:7")
		assert.ErrorContains(t, c.check("page.md", 1, "job := health.AddJob(`billing`)\n"), "assignment mismatch")
		assert.ErrorContains(t, c.check("page.md", 1, "package main\nimport `os`\nfunc main() {}\n"), "not used")
	})
}

// isInAnotherModule reports whether one of those tests has every line of a sample.
func isInAnotherModule(t *testing.T, code string) bool {
	return slices.ContainsFunc(inOtherModules, func(path string) bool {
		source := read(t, path)
		return !slices.ContainsFunc(strings.Split(code, "\n"), func(line string) bool {
			return !strings.Contains(source, strings.TrimSpace(line))
		})
	})
}

// compiler type-checks samples against the real packages.
type compiler struct {
	files    *token.FileSet
	packages types.Importer
	scope    string
}

func newCompiler(t *testing.T) *compiler {
	c := &compiler{files: token.NewFileSet(), scope: read(t, scope)}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./"+scope)
	list.Stderr = t.Output()
	output, err := list.Output()
	require.NoError(t, err)
	compiled := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	c.packages = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	return c
}

// check compiles a whole program as it is, and any other sample as the body of a function in the scope.
func (c *compiler) check(page string, line int, code string) error {
	source := fmt.Sprintf("//line %s:%d\n%s", page, line, code)
	isFragment := !strings.HasPrefix(code, "package ")
	if isFragment {
		source = c.scope + "\nfunc _() {\n" + source + "}\n"
	}
	file, err := parser.ParseFile(c.files, "sample.go", source, 0)
	if err != nil {
		return err
	}
	var problems []error
	config := types.Config{Importer: c.packages, Error: func(err error) {
		// A fragment leaves out its error checks, and whatever it goes on to do with its results.
		if !isFragment || !strings.Contains(err.Error(), "declared and not used") {
			problems = append(problems, err)
		}
	}}
	_, _ = config.Check("sample", c.files, []*ast.File{file}, nil) // problems has every error
	return errors.Join(problems...)
}
