package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/plain"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheDiagnosisOfEachFaultAsTheyComeOneAfterAnother(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{})
	for _, fault := range []struct {
		name, says string
		helps      messages.RestartHelps
	}{
		{"store-outage", `^The store "events" has not answered`, messages.RestartHelpsNo},
		{"subscription-stuck", `^The subscription \S*balances" has been stuck`, messages.RestartHelpsUnknown},
		{"command-hang", `command.* \w+\.go:\d+`, messages.RestartHelpsYes},
		{"actor-deadlock", ` at account\.go:\d+, waiting on a mutex`, messages.RestartHelpsYes},
	} {
		l.SetFault(fault.name)
		says := regexp.MustCompile(fault.says)
		report := l.AwaitReport("the diagnosis of "+fault.name, func(r *messages.Report) bool {
			return r.Diagnosis != nil && r.Diagnosis.RestartHelps == fault.helps && says.MatchString(r.Diagnosis.Summary)
		})
		t.Log(report.Diagnosis)
		plain.CheckReport(t, report)
		if fault.name != "store-outage" {
			assert.NotContains(t, report.Diagnosis.Summary, "events")
		}
		for _, open := range []string{"/health", "/actuator/health", "/readyz?verbose", "/livez?verbose"} {
			_, body := l.Get(open)
			assert.NotRegexp(t, `diagnosis|restartHelps|\.go:`, body, open)
		}
		l.ClearFault(fault.name)
		l.AwaitReport("the node to serve", func(r *messages.Report) bool { return r.Ready && r.Live })
	}
	l.AwaitReport("no diagnosis", func(r *messages.Report) bool { return r.Diagnosis == nil })
}

func TestTheDiagnosisOfACallThatHangsHasItsLineAndTheTimeOfTheRestart(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{})
	l.SetFault("dependency-hang")
	says := regexp.MustCompile(`A network call at dependency\.go:\d+ has had no answer.* If the call has not returned by 20\S+Z`)
	report := l.AwaitReport("the diagnosis", func(r *messages.Report) bool { return r.Diagnosis != nil && says.MatchString(r.Diagnosis.Summary) })
	t.Log(report.Diagnosis)
	plain.CheckReport(t, report)
	assert.Regexp(t, `^Do not restart the node yet. Check the server that the code at dependency\.go:\d+ calls`, report.Diagnosis.NextStep)
}
