// Package plain checks that what the runtime says can be understood without the manual.
package plain

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

var (
	names    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	commands = regexp.MustCompile("`[^`]*`")

	// Options and the report's fields are in camel case, and reason codes have underscores.
	identifiers = regexp.MustCompile(`(^|[ (` + "`" + `])([a-z]+[A-Z]\w*|[a-z]+_[a-z_]+)([ ,:;)` + "`" + `]|\.( |$)|$)`)
	ourWords    = regexp.MustCompile(`(?i)\b(inside|outside|unclear|trials?|held|findings?|kernel|put off|checkpoints?|stalls?|ticks?|host's|the host|to blame)\b`)
	slips       = regexp.MustCompile(`[{}]|\bURL\b|%!|  |\.\.|\s[.,]|""|0001-01-01|\. [a-z]`)
	staleAge    = regexp.MustCompile(`(?i)for at least \d`)
	onRestarts  = regexp.MustCompile(`(?i)restart (will|would|does) (not )?(help|cure)|only a restart`)

	pasteable = regexp.MustCompile("^`nodehealth (errors https?://\\S+ \\S.*|maintenance https?://\\S+ --end|postmortem \\S.*)`$")

	advice = map[messages.RestartHelps]*regexp.Regexp{
		messages.RestartHelpsYes:     regexp.MustCompile(`^(Let the node be restarted, or restart it now|Restart the node yourself|Let the node wait for its turn to restart)\. `),
		messages.RestartHelpsNo:      regexp.MustCompile(`^Do not restart the node\. `),
		messages.RestartHelpsUnknown: regexp.MustCompile(`^(Do not restart the node yet|.* may not cure it|.* only as a last resort|Let the node wait for its turn to restart)\. `),
	}
)

func checkText(t testing.TB, text string) {
	t.Helper()
	prose := names.ReplaceAllString(text, `"name"`)
	for _, wrong := range []*regexp.Regexp{identifiers, ourWords, slips, staleAge, onRestarts} {
		assert.Empty(t, wrong.FindString(prose), "in %s", text)
	}
}

// CheckDiagnosis wants no name of an option, no word of our own, commands that can be pasted, and advice on a
// restart that agrees with RestartHelps.
func CheckDiagnosis(t testing.TB, d messages.Diagnosis) {
	t.Helper()
	checkText(t, commands.ReplaceAllStringFunc(d.Summary+" "+d.NextStep, func(code string) string {
		if !strings.HasPrefix(code, "`nodehealth") {
			return code
		}
		assert.Regexp(t, pasteable, code)
		return "`command`"
	}))
	assert.Regexp(t, advice[d.RestartHelps], d.NextStep)
	assert.Regexp(t, `(?i)liveness|restart`, d.Summary, "it says what becomes of the node")
	assert.NotRegexp(t, `deadline`, d.NextStep, "no stack shows whether a call has one")
	if d.RestartHelps == messages.RestartHelpsNo {
		_, steps, _ := strings.Cut(d.NextStep, ". ")
		assert.NotRegexp(t, `(?i)restart (ends|the node)|be restarted`, steps)
	}
}

// CheckReport checks the diagnosis, the components' sentences and the clocks' facts. Only the diagnosis may say
// whether a restart helps.
func CheckReport(t testing.TB, report *messages.Report) {
	t.Helper()
	if report.Diagnosis != nil {
		CheckDiagnosis(t, *report.Diagnosis)
	}
	for _, component := range report.All() {
		if component.Kind != "" { // a parent repeats its child
			checkText(t, component.Message)
		}
		if liveness, ok := component.Details.(*messages.LivenessDetails); ok {
			for _, clock := range liveness.Clocks {
				checkText(t, clock.Fact)
			}
		}
	}
}
