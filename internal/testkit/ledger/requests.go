package ledger

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

// Do makes a request. With no answer the status is 0, and the body is the error.
func (l *Ledger) Do(method, path, body string) (status int, answer string) {
	request, err := http.NewRequest(method, l.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	// The client keeps no connection, so none outlives a ledger or shows in a check for leaks.
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, DialContext: l.host.Dial}}
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(read)
}

// Get is Do for a GET.
func (l *Ledger) Get(path string) (status int, answer string) { return l.Do(http.MethodGet, path, "") }

// Must makes a request with no body that must get a 200, and returns the answer.
func (l *Ledger) Must(method, path string) string {
	l.t.Helper()
	status, answer := l.Do(method, path, "")
	require.Equal(l.t, http.StatusOK, status, "%s %s: %s", method, path, answer)
	return answer
}

// settling is longer than the time between two censuses under [ShortOptions].
const settling = 750 * time.Millisecond

// SetFault sets a fault, such as "store-outage". It first lets the runtime see where the ledger's loops idle. A loop
// that the runtime has never seen may be the cause of any stall, and would leave a deadlock to its trial.
func (l *Ledger) SetFault(name string) {
	l.t.Helper()
	time.Sleep(time.Until(l.runningAt.Add(settling)))
	l.Must(http.MethodPost, "/faults/"+name)
}

// ClearFault clears a fault.
func (l *Ledger) ClearFault(name string) { l.t.Helper(); l.Must(http.MethodDelete, "/faults/"+name) }

// Report returns the whole health tree.
func (l *Ledger) Report() *messages.Report {
	l.t.Helper()
	var report messages.Report
	require.NoError(l.t, json.Unmarshal([]byte(l.Must(http.MethodGet, "/debug/health/report")), &report))
	return &report
}

// AwaitStatus waits until a GET of path has that status.
func (l *Ledger) AwaitStatus(path string, want int) {
	l.t.Helper()
	l.await(fmt.Sprintf("%d from %s", want, path), func() (string, bool) {
		status, answer := l.Get(path)
		return fmt.Sprint(status, " ", answer), status == want
	})
}

// AwaitReport waits for a report that passes check, and returns it.
func (l *Ledger) AwaitReport(what string, check func(*messages.Report) bool) (report *messages.Report) {
	l.t.Helper()
	l.await(what, func() (string, bool) {
		report = l.Report()
		if check(report) {
			return "", true
		}
		seen, _ := json.Marshal(report)
		return string(seen), false
	})
	return report
}

// AwaitReason waits until the component at path gives that reason, and returns the report. An
// empty reason waits for UP.
func (l *Ledger) AwaitReason(path string, reason messages.Reason) *messages.Report {
	l.t.Helper()
	return l.AwaitReport(fmt.Sprintf("reason %q at %s", reason, path), func(report *messages.Report) bool {
		component := report.Find(path)
		return component != nil && component.Reason == reason
	})
}
