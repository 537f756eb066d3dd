//go:build unix

package postgres_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
	"github.com/nodehealth/nodehealth/messages"
)

const path = "stores/events"

// incident is one test's node, on a server that it shares. It has a user with no grant, and a table of its own.
type incident struct {
	*testing.T
	*drill.Node
	server    *server
	user, url string
	opener    opener
}

// Each incident has a process of its own. In a shared process, each runtime would read the stacks of all the others,
// and on a busy machine that takes longer than a stall timeout.
func TestDrillIncidents(t *testing.T) {
	t.Parallel()
	s := &server{postgresd.Shared(t), t}
	tests := map[string]func(*testing.T){}
	for _, cases := range []map[string]func(incident){waits, leaks, holders, refusals, pooler, load} {
		for name, test := range cases {
			for kind, open := range pools {
				name := name + "/" + kind
				user := fmt.Sprint("node", crc32.ChecksumIEEE([]byte(name))) // the same in every process
				tests[name] = func(t *testing.T) { test(newIncident(t, s, user, open)) }
			}
		}
	}
	drill.Apart(t, 20, tests)
}

func newIncident(t *testing.T, s *server, user string, open opener) incident {
	require.NoError(t, s.Try(strings.ReplaceAll(`create role $ login; alter role $ set search_path = $; create schema authorization $; set role $;
		create table events (id serial primary key); insert into events values (0)`, "$", user)))
	url := "postgres://" + user + "@" + s.Addr + "/postgres?sslmode=disable&application_name=billing"
	return incident{T: t, Node: newNode(t), server: s, user: user, url: url, opener: open}
}

// newNode reads no stacks under the race detector, where a dozen runtimes that do so take both cores.
func newNode(t *testing.T) *drill.Node {
	return drill.NewNode(t, drill.Crowded, func(o *actors.Options) { o.NoStacks = testkit.UnderRace })
}

// withStacks is for a verdict that rests on them.
func (i incident) withStacks() incident {
	i.Node = drill.NewNode(i.T, drill.Crowded)
	return i
}

func (i incident) open(size int, opts ...backends.Option) pool {
	p := i.opener(i.T, i.Node, "events", i.url, size, opts...)
	i.AwaitReady(true)
	return p
}

// neighbour is another runtime in this process, with the same connection string.
func (i incident) neighbour() incident {
	i.Node = newNode(i.T)
	return i
}

// lock has another client, of another user, lock the table.
func (i incident) lock() (holder string, release func()) {
	pid, release := i.server.hold(i.T, "lock table "+i.user+".events")
	return fmt.Sprintf("process %d (user app, application migration)", pid), release
}

// staysHeld waits until liveness is held with these words, and then outlasts the time at which a stall would hold.
func (i incident) staysHeld(words ...string) {
	i.Helper()
	i.StayLive()
	drill.Eventually(i.T, func(c *assert.CollectT) {
		liveness := i.Report(c).Find("liveness")
		require.Equal(c, messages.ReasonHeld, liveness.Reason, "%+v", liveness.Verdict)
		for _, word := range words {
			require.Contains(c, fmt.Sprint(liveness.Verdict, i.Store(c, path).ServerWait), word)
		}
	})
	i.Outlast(drill.StallTimeout)
}

// stallsOnTime allows for a slow machine, and not for a second stall timeout.
func (i incident) stallsOnTime(kind messages.StallKind) messages.StallClock {
	i.Helper()
	clock := i.StallClock(kind)
	require.Less(i.T, time.Duration(float64(clock.Age)*float64(time.Second)), 2*drill.StallTimeout)
	return clock
}

func (i incident) namesHolder(p pool, pattern string) {
	i.Helper()
	drill.Callers(i.T, 2, drill.Within(300*time.Millisecond, p.does(insert)))
	i.StallClock(messages.StallDrivers)
	drill.Eventually(i.T, func(c *assert.CollectT) { require.Regexp(c, pattern, i.Report(c).Diagnosis.Summary) })
}

// behindPgBouncer starts one, with so many connections to the server.
func (i incident) behindPgBouncer(size int) incident {
	addr := i.server.PgBouncer(i.T, i.user, size)
	i.url = strings.Replace(i.url, i.server.Addr, addr, 1) + "&default_query_exec_mode=exec"
	return i
}
