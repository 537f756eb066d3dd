package scenario

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

const shareWord = "share"

var (
	readText       = yamlfile.Value.Text
	readBool       = yamlfile.Value.Bool
	readTime       = lasting(0)
	readPeriod     = lasting(time.Millisecond) // for what repeats
	readOutcome    = oneOf("outcome", ResultFail, ResultOK, ResultDoubtful, ResultNeedsRestart)
	readStatus     = oneOf("status", messages.Up, messages.Degraded, messages.Down)
	readState      = oneOf("state", messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped)
	readTopicState = oneOf("state", messages.TopicJoining, messages.TopicReading, messages.TopicRebalancing, messages.TopicStopped)
	readFinding    = oneOf("finding", messages.FindingOutside, messages.FindingInside, messages.FindingUnknown)
	readPhase      = oneOf("phase", messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate)
)

func oneOf[T ~string](what string, valid ...T) func(yamlfile.Value) T {
	return func(v yamlfile.Value) T { return yamlfile.Word(v, what, valid...) }
}

func listOf[T any](read func(yamlfile.Value) T) func(yamlfile.Value) []T {
	return func(v yamlfile.Value) []T { return yamlfile.List(v, read) }
}

func pointerTo[T any](read func(yamlfile.Value) T) func(yamlfile.Value) *T {
	return func(v yamlfile.Value) *T { return new(read(v)) }
}

// readCode reads a word of an open set, such as a reason. A word that the runtime never gives makes the
// expectation fail, and is no mistake in the file.
func readCode[T ~string](v yamlfile.Value) T {
	return T(strings.ToLower(strings.TrimSpace(v.Text())))
}

func whole(lowest, highest int) func(yamlfile.Value) int {
	return func(v yamlfile.Value) int {
		n := v.Int()
		if n < lowest {
			v.Refuse(fmt.Sprint("at least ", lowest))
		} else if n > highest {
			v.Refuse(fmt.Sprint("within the limit of ", highest))
		}
		return n
	}
}

func readRate(v yamlfile.Value) float64 {
	rate := v.Float()
	if rate < 0 || rate > MaxRate || math.IsNaN(rate) {
		v.Refuse(fmt.Sprint("from 0 to the limit of ", MaxRate))
	}
	return rate
}

func lasting(shortest time.Duration) func(yamlfile.Value) time.Duration {
	return func(v yamlfile.Value) time.Duration {
		d := v.Duration()
		if d < shortest || d > MaxTime {
			v.Refuse(fmt.Sprintf("from %s to the limit of %s", shortest, Format(MaxTime)))
		}
		return d
	}
}

func readName(v yamlfile.Value) string {
	if !text.ValidName(v.Text()) {
		v.Refuse(fmt.Sprintf("a name of 1 to %d printable characters with no /", text.MaxName))
	}
	return v.Text()
}

func readMembers(v yamlfile.Value) []string {
	names := yamlfile.List(v, readName)
	if len(names) > MaxMembers {
		v.Fail("%d members pass the limit of %d", len(names), MaxMembers)
	}
	return names
}

func readPartitions(v yamlfile.Value) Partitions {
	if v.IsScalar() {
		if readCode[string](v) != shareWord {
			v.Refuse(`a list or "share"`)
		}
		return Partitions{Share: true}
	}
	return Partitions{List: yamlfile.List(v, whole(0, MaxPartitions))}
}

// readNewOptions checks each option by itself. Only the runtime can say whether they fit the options in force.
func readNewOptions(v yamlfile.Value) Overrides {
	base := actors.DefaultOptions()
	base.StallTimeout = math.MaxInt64 // above any reconcileTimeout
	return optionsfile.DecodeOverrides(v, base, optionsfile.Keys[actors.Options]())
}

// Format writes a duration as a person would in a scenario: 1h5s, and not 1h0m5s.
func Format(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	return strings.Replace(s, "h0m", "h", 1)
}
