package scenario_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

const clean = `name: an outage
seed: 7
options: {stallTimeout: 15s}
node: {stores: [events], leaseGroups: [{name: orders}]}
steps:
  - {at: 0s, do: store.hang, target: events, leak: true}
  - {at: 5s, do: group.own, target: orders, partitions: share}
  - {at: 5s, do: group.own, target: orders, partitions: []}
  - {at: 1m, until: 1h5s, expect: {ready: false, stalls: [kernel], components: {stores/events: {status: DOWN, failures: 2}}}}
`

const asPeopleSaveIt = "\ufeff# ours\r\n---\r\n---\r\n" + `"name": 'an outage'
steps:
- at: 0
  do: "store.hang"   # for good
  target: events
  leak: Yes
- &own {at: "5s", do: group.own, target: orders, partitions: Share}
- {<<: *own, partitions: []}
- at: 60s
  until: 1h0m5s
  expect: {ready: "False", stalls: [Kernel], components: {stores/events: {status: down, failures: "2"}}}
seed: "7"
options: {stallTimeout: 15000ms}
node: {stores: [events], leaseGroups: [orders], topics: }
---
`

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	for _, content := range []string{clean, asPeopleSaveIt, strings.ReplaceAll(clean, "\n", "\r\n")} {
		scenarios, err := scenario.Parse("f.yaml", []byte(content))
		require.NoError(t, err)
		require.Len(t, scenarios, 1)
		assert.Equal(t, clean, string(scenario.Marshal(scenarios[0])))
	}
}

// wrongSteps each stand on line 4 of a file that is otherwise valid.
var wrongSteps = map[string]string{
	"{at: 1s, do: store.fial, target: events}":                                `unknown action "store.fial"; the nearest is "store.fail"`,
	"{at: 1s, do: store.fail, target: evnts}":                                 `unknown target "evnts"; the nearest is "events"`,
	"{at: 1s, do: store.fail, traget: events}":                                `unknown key "traget"; the nearest is "target"`,
	"{at: 1s, do: store.fail, target: events, leak: true}":                    `unknown key "leak"`,
	"{at: 1s, do: store.fail, target: both}":                                  `the target "both" is in both stores and secondaryStores`,
	"{at: 1s, do: store.fail}":                                                `the key "target" is missing`,
	"{at: 1s, do: topic.state, target: events, state: READING}":               `unknown target "events"; there is none to choose from`,
	"{at: 1s, do: subscription.fail, target: a}":                              `unknown target "a"; the nearest is "a/b"`,
	"{at: 1s, do: subscription.pause, target: a/b, partition: 2}":             `partition must be within the limit of 1, and is "2"`,
	"{at: 1s, do: subscription.rates, target: a/b, produce: nan}":             `produce must be from 0`,
	"{at: 1s, do: component.remove, target: events}":                          `unknown target "events"; the nearest is "stores/events"`,
	"{at: 1s, do: group.own, target: g, partitions: [16]}":                    `g has partitions 0 to 15, and not 16`,
	"{at: 1s, do: store.call, target: events, result: none}":                  `unknown result "none"`,
	"{at: 1s, do: commands.begin, count: 1e9}":                                `count must be within the limit of 2000000`,
	"{at: 1s, do: process.pause, for: 744h}":                                  `the pauses take the scenario past the limit of 744h`,
	"{at: 1s, do: drivers.wedge, waits: lokc}":                                `unknown wait "lokc"; the nearest is "lock"`,
	"{at: 1s, do: drivers.wedge, waits: call}":                                `waits: call needs a store`,
	"{at: 1s, do: drivers.wedge, waits: call, store: evnts}":                  `unknown store "evnts"; the nearest is "events"`,
	"{at: 1s, do: drivers.wedge, waits: call, store: both}":                   `the store "both" may be stores/both or secondaryStores/both`,
	"{at: 1s, do: drivers.wedge, waits: lock, every: 1s}":                     `every goes only with waits: retry or redial`,
	"{at: 1s, do: drivers.wedge, waits: redial, every: 0s}":                   `every must be from 1ms`,
	"{at: 1s, do: drivers.wedge, waits: redial, every: 2s, upTo: 1s}":         `upTo must be no less than every`,
	"{at: 1s, do: supervisor.run, target: s, result: ok, waits: lock}":        `only a run that hangs waits or reports`,
	"{at: 1s, do: actor.block, target: two, index: 2}":                        `two has actors 0 to 1, and not 2`,
	"{at: 1s, do: actor.send, target: two, count: 2000000}":                   `the counts and times so far pass the limit`,
	"{at: 1s, do: store.explain, target: events, finding: outside}":           `store.explain needs a store that is declared with explains: true`,
	"{at: 1s, do: condition.fail, target: c}":                                 `condition.fail needs a condition that is declared with checked: true`,
	"{at: 1s, do: runtime.wedge, target: process}":                            `unknown target "process"`,
	"{at: 1s, until: 1h, do: drivers.load, rate: 2000, expect: {live: true}}": `2000 a second for 59m59s pass the limit of 5000000`,
	"{at: 1s, until: 2s, do: fatal}":                                          `until goes with expect`,
	"{at: 2s, until: 1s, expect: {live: true}}":                               `until must be no earlier than at`,
	"{at: 1s, until: 9000h, expect: {live: true}}":                            `until must be from 0s to the limit of 744h`,
	"{at: 0s, do: fatal}":                                                     `at must never decrease, and 0s comes after 1s`,
	"{at: 5, do: fatal}":                                                      `at must be a duration with a unit`,
	"{do: fatal}":                                                             `the key "at" is missing`,
	"{at: 1s}":                                                                `a step needs do or expect`,
	"fatal":                                                                   `an item of steps must be a map`,
	"{at: 1s, expect: {}}":                                                    `the step expects nothing`,
	"{at: 1s, expect: {components: {node: {}}}}":                              `an empty map expects nothing`,
	"{at: 1s, expect: {redy: true}}":                                          `unknown key "redy"; the nearest is "ready"`,
	"{at: 1s, expect: {ready: maybe}}":                                        `ready must be true or false, and is "maybe"`,
	"{at: 1s, do: store.fail, target: api}":                                   "store.fail changes a store's probe, and api has none",
	"{at: 1s, do: listener.block, target: l, reports: 1s}":                    "a listener reports no progress",
	"{at: 1s, do: job.end, target: l}":                                        `unknown target "l"`,
	"{at: 1s, expect: {status: DWON}}":                                        `unknown status "DWON"`,
	"{at: 1s, expect: {components: {store/events: UP}}}":                      `unknown path "store/events"; the nearest is "stores/events"`,
	"{at: 1s, expect: {components: {process: UP}}}":                           `unknown path "process"`,
	"{at: 1s, expect: {components: {stores/events: {failure: 1}}}}":           `unknown key "failure"; the nearest is "failures"`,
	"{at: 1s, expect: {components: {liveness: {fatal: {prt: x}}}}}":           `unknown key "prt"; the nearest is "part"`,
}

func TestAWrongStepIsRefusedWithItsLine(t *testing.T) {
	const file = "node: {stores: [events, both], secondaryStores: [both, {name: api, dependency: true, noProbe: true}], leaseGroups: [g], subscriptions: [a/b], " +
		"jobs: [a-nightly-export], listeners: [l], routes: [the-front], supervisors: [s], conditions: [c], actors: [{name: two, count: 2}]}\n" +
		"steps:\n  - {at: 1s, expect: {live: true}}\n  - "
	for step, want := range wrongSteps {
		_, err := scenario.Parse("f.yaml", []byte(file+step))
		assert.ErrorContains(t, err, "f.yaml:4: "+want)
	}
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level < 12; level++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	return bomb
}

func TestAWrongFileIsRefusedWithItsLine(t *testing.T) {
	const (
		live   = "steps: [{at: 1s, until: 24h, expect: {live: true}}]\n"
		wedge  = "  - {at: 2s, do: runtime.wedge}\n"
		report = "  - {at: 2s, until: 3s, expect: {status: UP}}\n"
	)
	for _, c := range []struct{ content, want string }{
		{"# nothing\n---\n", `:1: the file holds no scenario`},
		{live + "---\nsteps: [{at: 1s, do: fatal}]", `:3: the scenario expects nothing`},
		{live + "nodes: {}", `:2: unknown key "nodes"; the nearest is "node"`},
		{live + "options: {stallTimeout: 0s}", `:2: .*stallTimeout`},
		{live + "options: {stallTimeout: 100ms}", `:1: 24h with a tick or a sample every 10ms passes the limit of 5000000`},
		{live + "options: {sampleInterval: 1ns}", `:1: 24h with a tick or a sample every 1ms passes`},
		{live + "node: {stores: [a, a]}", `:2: the name "a" is given twice`},
		{live + `node: {stores: ["a\e[2J"]}`, `:2: an item of stores must be a name .* "a\\x1b\[2J"`},
		{live + "node: {subscriptions: [a]}", `:2: .* group/name`},
		{live + "node: {drivers: {sheds: true}}", `:2: a pool that sheds needs a limit`},
		{live + "node: {dispatcher: {limit: 1, sheds: true}}", `:2: unknown key "sheds"`},
		{live + "node: {drivers: {waitsOn: [evnts]}, stores: [events]}", `:2: unknown store "evnts"; the nearest is "events"`},
		{live + "node: {stores: [{name: a, options: {stallTimeout: 1m}}]}", `:2: unknown key "stallTimeout"`},
		{live + "node: {contexts: [{name: a, options: {stallTimeout: 1ms}}]}", `:2: option stallTimeout is 1ms`},
		{live + "node: {conditions: [{name: a, options: {noTrials: true}}]}", `:2: noTrials can be overridden only for one that is critical`},
		{live + "node: {actors: [{name: a, count: 10000}, b]}", `:2: 10001 components pass the limit`},
		{live + "node: {supervisors: [errors]}", `:2: a supervisor may not be called "errors"`},
		{"steps:\n" + wedge + report, `:3: only ready and live can be expected .* line 2`},
		{"steps:\n" + report + wedge, `:2: only ready and live can be expected .* line 3`},
		{"steps: [&s {at: 0s, do: fatal}" + strings.Repeat(", *s", scenario.MaxSteps) + "]", `:1: 50001 steps pass the limit of 50000`},
		{strings.Repeat("#", yamlfile.MaxBytes+1), `: the file is larger than the limit of 4 MiB`},
		{aliasBomb(), `:6: with its aliases written out, the file passes the limit`},
		{"[&long " + strings.Repeat("x", 1<<20) + strings.Repeat(", *long", 100) + "]", `:1: with its aliases written out`},
		{"steps: &loop [*loop]", `:1: with its aliases written out`},
		{"name: x\nsteps: [", `: yaml: line 2`},
	} {
		_, err := scenario.Parse("f.yaml", []byte(c.content))
		require.Error(t, err, c.want)
		assert.Regexp(t, "^f.yaml"+c.want, err.Error())
	}
}

// FuzzParse checks that a file is either refused in one printable line, or written back without loss.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(asPeopleSaveIt)
	f.Add(`{node: {stores: [{name: a, required: [b], options: {failureWindow: 1s}}], drivers: {workers: 1, waitsOn: [], options: {noTrials: true}}},
  steps: [{at: 1s, do: drivers.wedge, waits: retry, store: a, every: 1s, reports: 2s, expect: {live: true}}]}`)
	f.Add("options: {0}\n0:") // two mistakes, with a line each
	f.Add(`{node: {subscriptions: [a/b]}, steps: [{at: 1s, do: fatal, part: "x\ny", partition: 0}, {at: 1s, expect: {components:
  {subscriptions/a/b: {paused: [{partition: 1, since: 2030-01-01T00:00:10Z}], catchUpSeconds: 1.5, lastError: "null"}, liveness: {fatal: null}}}}]}`)
	for step := range wrongSteps {
		f.Add("{node: {stores: [events], leaseGroups: [g]}, steps: [{at: 1s, expect: {live: true}}, " + step + "]}")
	}
	f.Fuzz(func(t *testing.T, content string) {
		scenarios, err := scenario.Parse("f.yaml", []byte(content))
		for _, mistake := range mistakes(err) {
			require.Regexp(t, `^f\.yaml:\P{Cc}+$`, mistake.Error())
		}
		for _, s := range scenarios {
			written := scenario.Marshal(s)
			again, err := scenario.Parse("f.yaml", written)
			require.NoError(t, err, "%s", written)
			again[0].Line = s.Line
			for i := range s.Steps {
				again[0].Steps[i].Line = s.Steps[i].Line
			}
			require.Equal(t, s, again[0], "%s", written)
		}
	})
}

func mistakes(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if err != nil {
		return []error{err}
	}
	return nil
}
