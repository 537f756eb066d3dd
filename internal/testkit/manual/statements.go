package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// StatementsThatName returns the innermost statements of the current folder's program that have one of the
// identifiers, as they are written.
func StatementsThatName(t *testing.T, identifiers ...string) (statements []string) {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, 0)
		require.NoError(t, err)
		seen := map[ast.Node]bool{}
		ast.PreorderStack(file, nil, func(n ast.Node, around []ast.Node) bool {
			if word, isWord := n.(*ast.Ident); !isWord || !slices.Contains(identifiers, word.Name) {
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
