package evidence

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	library    = "github.com/nodehealth/nodehealth"
	protoActor = "github.com/asynkron/protoactor-go"

	maxName = 256 // bytes of a function's or a file's name
)

// frame builds a frame. It drops a generic function's type arguments, which a profile spells out and a traceback does not.
func frame(function, file string, line int) messages.Frame {
	if open, end := strings.Index(function, "["), strings.LastIndex(function, "]"); open >= 0 && end > open {
		function = function[:open] + "[...]" + function[end+1:]
	}
	return messages.Frame{Function: text.Cut(function, maxName), File: text.Cut(file, maxName), Line: line}
}

// Module tells the host's own code from its libraries'. It is the path of a program's main module, or several
// paths with spaces between them.
type Module string

// MainModule returns the modules that hold this program's own code.
var MainModule = sync.OnceValue(func() Module {
	if info, ok := debug.ReadBuildInfo(); ok {
		return mainModuleOf(info)
	}
	return ""
})

// mainModuleOf returns the main module, and the dependencies that are really the host's own code:
//
//   - "go build main.go" lists the main module as a dependency with no version.
//   - go.work and replacements build a module from a local folder.
//   - A module path with no domain can only be the host's, although its functions look like Go's own.
func mainModuleOf(info *debug.BuildInfo) Module {
	paths := strings.Fields(info.Main.Path)
	for _, module := range info.Deps {
		domain, _, _ := strings.Cut(module.Path, "/")
		local := module.Version == "(devel)" || module.Replace != nil && (module.Replace.Version == "" || module.Replace.Version == "(devel)")
		if local && module.Path != library && !inAny(module.Path+".", clients) || !strings.Contains(domain, ".") {
			paths = append(paths, module.Path)
		}
	}
	return Module(strings.Join(paths, " "))
}

func (m Module) has(function string) bool {
	for importPath := range strings.SplitSeq(string(m), " ") {
		if importPath != "" && within(function, importPath) {
			return true
		}
	}
	return false
}

// author says who wrote a frame's code. The higher the author, the more useful the frame is to show a person.
type author int

const (
	byGo author = iota
	byFramework
	byDependency
	byHost
)

func (m Module) author(f messages.Frame) author {
	switch {
	case within(f.Function, "main"), within(f.Function, library+"/cmd"), within(f.Function, library+"/examples"), strings.HasSuffix(f.File, "_test.go"):
		return byHost
	case within(f.Function, library), within(f.Function, protoActor):
		return byFramework
	case m.has(f.Function):
		return byHost
	}
	// Only the standard library has import paths that start with no domain.
	if first, _, nested := strings.Cut(f.Function, "/"); nested && strings.Contains(first, ".") {
		return byDependency
	}
	return byGo
}

// within reports whether a function belongs to a package or to one below it.
func within(function, importPath string) bool {
	if strings.Contains(function, "%2e") { // Go escapes a dot in the last element of an import path
		function = strings.ReplaceAll(function, "%2e", ".")
	}
	rest, ok := strings.CutPrefix(function, importPath)
	return ok && (strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "/"))
}

// Line returns the frame that a person should open first: the host's innermost, or failing that a dependency's, or
// failing that this library's. It returns false for a stack that is all Go's own.
func (m Module) Line(frames []messages.Frame) (messages.Frame, bool) {
	var line messages.Frame
	best := byGo
	for _, f := range frames {
		if by := m.author(f); by > best {
			line, best = f, by
		}
	}
	return line, best != byGo
}

// WithoutInnards drops the innermost frames that lie below the program's last call into Go's own code.
func (m Module) WithoutInnards(frames []messages.Frame) []messages.Frame {
	caller := slices.IndexFunc(frames, func(f messages.Frame) bool { return m.author(f) != byGo })
	return frames[max(caller-1, 0):]
}

// isForeign reports whether a frame is the host's or a dependency's.
func isForeign(f messages.Frame) bool { return MainModule().author(f) >= byDependency }

// foreignOf returns the frames of the host and of its dependencies.
func foreignOf(frames []messages.Frame) []messages.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f messages.Frame) bool { return !isForeign(f) })
}

func inAny(function string, importPaths []string) bool {
	return slices.ContainsFunc(importPaths, func(path string) bool { return within(function, path) })
}

// packageOf returns the import path of the package that declares a function.
func packageOf(function string) string {
	slash := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	return function[:slash] + strings.ReplaceAll(name, "%2e", ".")
}

// moduleOf guesses a function's module from its import path, as in github.com/owner/name or example.org/name.
func moduleOf(function string) string {
	parts, depth := strings.Split(packageOf(function), "/"), 2
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "golang.org"}, parts[0]) {
		depth = 3
	}
	return strings.Join(parts[:min(depth, len(parts))], "/")
}

// MethodsOf returns the start of the names of the methods of *T, as a stack shows them.
func MethodsOf[T any]() string {
	t := reflect.TypeFor[T]()
	return fmt.Sprintf("%s.(*%s).", t.PkgPath(), t.Name())
}
