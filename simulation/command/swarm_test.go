package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// What these commands do when a seed fails is tested on planted bugs, in simulation/internal/swarm/planted.

func TestSwarmCountsWhatItReached(t *testing.T) {
	code, out := invoke(t, nil, "swarm", "--seeds", "4", "--from", "7", "--duration", "5m")
	assert.Zero(t, code)
	assert.Regexp(t, `(?s)^Faults reached: [1-9].* store outage .*Reasons reached: [1-9].*Stalls reached: .* dispatcher .*\n4 passed, 0 failed\n$`, out)
}

func TestReplayShowsFaultsChangesAndVerdicts(t *testing.T) {
	code, out := invoke(t, nil, "replay", "1", "--duration", "20m")
	assert.Zero(t, code)
	assert.Regexp(t, `(?s)^name: swarm seed 1\n.* FAULT .* do .* change .* verdict .*\n1 passed, 0 failed\n$`, out)
}

func TestSwarmAndReplayRefuseBadInput(t *testing.T) {
	for args, message := range map[string]string{
		"swarm --seeds 0": "the number of seeds is 0, and must be at least 1",
		"swarm --seeds 2 --from 18446744073709551615": "2 seeds from 18446744073709551615 pass the last, which is 18446744073709551615",
		"swarm --duration 59s":                        "the duration is 59s, and must be from 1m to 12h",
		"swarm --out nowhere":                         `--out must be a folder that exists, and "nowhere" is not`,
		"replay 1 --duration 13h":                     "the duration is 13h, and must be from 1m to 12h",
		"replay seven":                                `the seed is "seven", and must be a whole number that is not negative and fits in 64 bits`,
	} {
		code, out := invoke(t, nil, strings.Fields(args)...)
		assert.Equal(t, 2, code, args)
		assert.Equal(t, message, out)
	}
}
