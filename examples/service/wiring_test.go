package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ours are the runtime, its handles that are no driver's, and its packages.
var ours = []string{"health", "billing", "actors", "backends", "httpwatch", "messages", "postgres", "probes", "redishealth"}

// wiring returns the innermost statements that name one of ours, as they are written.
func wiring(t *testing.T) (statements []string) {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, 0)
		require.NoError(t, err)
		seen := map[ast.Node]bool{}
		ast.PreorderStack(file, nil, func(n ast.Node, around []ast.Node) bool {
			if word, isWord := n.(*ast.Ident); !isWord || !slices.Contains(ours, word.Name) {
				return true
			}
			for _, outer := range slices.Backward(around) {
				if _, isStatement := outer.(ast.Stmt); isStatement {
					if !seen[outer] {
						seen[outer], statements = true, append(statements, string(source[outer.Pos()-file.FileStart:outer.End()-file.FileStart]))
					}
					break
				}
			}
			return true
		})
	}
	return statements
}

func TestTheWiringIsTenStatementsAndTheREADMEsFirstExample(t *testing.T) {
	statements := wiring(t)
	assert.LessOrEqual(t, len(statements), 10)

	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(readme), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	var shown []string
	for line := range strings.Lines(example) {
		if code, _, _ := strings.Cut(strings.TrimSpace(line), " // "); code != "" {
			shown = append(shown, code)
		}
	}
	assert.Equal(t, statements, shown)
}
