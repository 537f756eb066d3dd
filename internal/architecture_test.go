// Package internal_test holds the module to the shape that docs/architecture.md describes.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/nodehealth/nodehealth/"

// mayNotImport has, for each part, the packages that it must not reach even through others.
var mayNotImport = map[string][]string{
	"internal":           {"actors", "probes", "simulation", "backends", "cmd"},
	"internal/rules":     {"internal/seam", "internal/component", "telemetry"},
	"internal/hostcall":  {"internal/rules", "internal/component"},
	"internal/component": {"internal/kinds", "internal/runtime", "internal/tree", "internal/stall"},
	"internal/kinds":     {"internal/runtime", "internal/tree", "internal/kinds"},
	"internal/stall":     {"internal/kinds", "internal/runtime", "internal/tree"},
	"internal/tree":      {"internal/kinds", "internal/runtime"},
	"internal/runtime":   {"internal/kinds", "internal/stall"},
	"internal/diagnose":  {"internal/kinds", "internal/runtime", "internal/tree"},
	"messages":           {"internal", "telemetry"},
	"telemetry":          {"actors", "probes"},
	"actors":             {"probes", "backends", "simulation"},
}

func below(path, part string) bool { return path == part || strings.HasPrefix(path, part+"/") }

func list(t *testing.T, field string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		packages[strings.Fields(line)[0]] = strings.Fields(line)[1:]
	}
	return packages
}

func TestImportsRunOneWay(t *testing.T) {
	packages := list(t, "Deps")
	for part, forbidden := range mayNotImport {
		found := false
		for path, dependencies := range packages {
			if !below(path, part) || below(path, "internal/testkit") {
				continue
			}
			found = true
			for _, dependency := range dependencies {
				// The standard library has packages called internal too.
				if _, ours := packages[dependency]; ours && slices.ContainsFunc(forbidden, func(part string) bool { return below(dependency, part) }) {
					t.Errorf("%s must not depend on %s", path, dependency)
				}
			}
		}
		assert.True(t, found, "there is no %s", part)
	}
}

func sources(t *testing.T, folder string) []string {
	files, err := filepath.Glob(filepath.Join(folder, "*.go"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
}

func TestTheRulesHaveNoGoroutineLockOrClock(t *testing.T) {
	for _, file := range slices.Concat(sources(t, "rules"), sources(t, "rules/peering")) {
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
		require.NoError(t, err)
		for n := range ast.Preorder(parsed) {
			switch n := n.(type) {
			case *ast.GoStmt, *ast.ChanType:
				t.Errorf("%s has a %T", file, n)
			case *ast.ImportSpec:
				assert.NotContains(t, n.Path.Value, "sync", file)
			case *ast.SelectorExpr:
				if from, ok := n.X.(*ast.Ident); ok && from.Name == "time" {
					assert.NotContains(t, []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "NewTimer", "NewTicker"}, n.Sel.Name, file)
				}
			}
		}
	}
}

func TestTheAPIStaysShortEnoughToRead(t *testing.T) {
	lines := 0
	for _, name := range sources(t, "../actors") {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		var s scanner.Scanner
		file, withCode := token.NewFileSet().AddFile(name, -1, len(source)), map[int]bool{}
		s.Init(file, source, nil, 0)
		for at, kind, _ := s.Scan(); kind != token.EOF; at, kind, _ = s.Scan() {
			withCode[file.Line(at)] = true
		}
		lines += len(withCode)
	}
	t.Log(lines, "lines of code")
	assert.LessOrEqual(t, lines, 2000)
}
