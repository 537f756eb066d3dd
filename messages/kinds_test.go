package messages

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declared finds the constants of a type in the source, so that a list which forgets one fails.
func declared[T ~string](t *testing.T, file, typeName string) (values []T) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	require.NoError(t, err)
	for n := range ast.Preorder(parsed) {
		spec, isSpec := n.(*ast.ValueSpec)
		if !isSpec {
			continue
		}
		if name, named := spec.Type.(*ast.Ident); named && name.Name == typeName && len(spec.Values) == 1 {
			value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			values = append(values, T(value))
		}
	}
	require.NotEmpty(t, values)
	return values
}

func TestEveryKindHasDetailsAndAReason(t *testing.T) {
	for _, kind := range declared[Kind](t, "kinds.go", "Kind") {
		assert.NotNil(t, emptyDetails(kind), "a client cannot decode the details of %s", kind)
		assert.True(t, slices.ContainsFunc(Reasons(), func(r ReasonInfo) bool { return slices.Contains(r.Kinds, kind) }), "%s has no reason", kind)
	}
}

func TestEveryReasonAndStallIsListed(t *testing.T) {
	var listed []Reason
	for _, info := range Reasons() {
		listed = append(listed, info.Reason)
	}
	assert.ElementsMatch(t, declared[Reason](t, "reasons.go", "Reason"), listed)
	assert.Equal(t, declared[StallKind](t, "states.go", "StallKind"), StallKinds())
}
