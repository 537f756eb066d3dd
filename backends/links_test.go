package backends_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/nodehealth/nodehealth/"

// heavy names what a program should not link without asking, by the start of its import paths.
var heavy = map[string][]string{
	"grpc":        {"google.golang.org/grpc"},
	"sql":         {"database/sql"},
	"pgx":         {"github.com/jackc/"},
	"go-redis":    {"github.com/redis/"},
	"etcd":        {"go.etcd.io/"},
	"franz-go":    {"github.com/twmb/franz-go"},
	"nats.go":     {"github.com/nats-io/nats.go"},
	"memberlist":  {"github.com/hashicorp/", "github.com/miekg/dns"},
	"a broker":    {"github.com/nats-io/nats-server", "github.com/twmb/franz-go/pkg/kfake"},
	"a cluster":   {"github.com/asynkron/protoactor-go/cluster", "github.com/asynkron/protoactor-go/remote"},
	"a test tool": {"testing", "github.com/stretchr/", module + "internal/testkit"},
}

var links = map[string][]string{
	"actors":                nil,
	"actors/peers":          {"memberlist"},
	"simulation":            nil,
	"probes":                nil,
	"backends":              nil,
	"backends/grpcwatch":    {"grpc"},
	"backends/httpwatch":    nil,
	"backends/postgres":     {"pgx", "sql"},
	"backends/sqlwatch":     {"sql"},
	"backends/redis":        {"go-redis"},
	"backends/etcd":         {"etcd", "grpc"},
	"backends/kafka":        {"franz-go"},
	"backends/nats":         {"nats.go"},
	"backends/protocluster": nil,
}

func TestAProgramLinksOnlyTheBackendsThatItImports(t *testing.T) {
	list := exec.Command("go", "list", "-buildvcs=false", "-f", `{{.ImportPath}} {{join .Deps " "}}`)
	for pkg := range links {
		list.Args = append(list.Args, module+pkg)
	}
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	depsOf := map[string]string{}
	for line := range strings.Lines(string(out)) {
		pkg, deps, _ := strings.Cut(line, " ")
		depsOf[pkg] = deps
	}

	for pkg, want := range links {
		t.Run(pkg, func(t *testing.T) {
			require.Contains(t, depsOf, module+pkg)
			// These interfaces are all that google/uuid takes, for its Value method.
			deps := slices.DeleteFunc(strings.Fields(depsOf[module+pkg]), func(dep string) bool { return strings.HasPrefix(dep, "database/sql/") })

			var linked []string
			for name, prefixes := range heavy {
				if slices.ContainsFunc(deps, func(dep string) bool {
					return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(dep, prefix) })
				}) {
					linked = append(linked, name)
				}
			}
			require.ElementsMatch(t, want, linked)
		})
	}
}

func TestEveryBackendHasItsLinksChecked(t *testing.T) {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != "internal" {
			require.Contains(t, links, "backends/"+entry.Name())
		}
	}
}
