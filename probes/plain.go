package probes

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nodehealth/nodehealth/messages"
)

// The names of the probes that answer in plain text.
const (
	readyz   = "readyz"
	livez    = "livez"
	startupz = "startupz"
)

// maxProbeQuery bounds a probe's query, because the answer repeats each unknown name in the query.
const maxProbeQuery = 2048

var okBody = []byte("ok")

func writeOK(w http.ResponseWriter) {
	header := w.Header()
	header["Cache-Control"] = noStore
	header["Content-Type"] = plainText
	_, _ = w.Write(okBody)
}

// worksheet is the memory for one answer. Whatever is passed to a ResponseWriter escapes to the heap,
// so worksheets are pooled.
type worksheet struct {
	checks   [8]messages.Check
	excluded [8]string
	text     [512]byte
}

var worksheets = sync.Pool{New: func() any { return new(worksheet) }}

// servePlain answers for a whole probe, or for one check if name is not empty.
func (h *openHandler) servePlain(w http.ResponseWriter, query, probe, name string) {
	if len(query) > maxProbeQuery {
		refuse(w, http.StatusRequestURITooLong, "the query is longer than "+strconv.Itoa(maxProbeQuery)+" bytes")
		return
	}
	sheet := worksheets.Get().(*worksheet)
	defer worksheets.Put(sheet)
	checks := h.appendChecks(sheet.checks[:0], probe)
	if name != "" {
		serveOneCheck(w, sheet.text[:0], checks, name)
		return
	}

	excluded, verbose := parseProbeQuery(sheet.excluded[:0], query)
	text, passed := appendVerbose(sheet.text[:0], probe, checks, excluded)
	switch {
	case !passed:
		write(w, http.StatusServiceUnavailable, plainText, text)
	case verbose:
		write(w, http.StatusOK, plainText, text)
	default:
		writeOK(w)
	}
}

func (h *openHandler) appendChecks(checks []messages.Check, probe string) []messages.Check {
	switch {
	case probe == readyz:
		return h.health.AppendReadyChecks(checks)
	case probe == livez:
		return h.health.AppendLiveChecks(checks)
	case h.health.StartedUp():
		return append(checks, messages.Check{Name: "started", Passed: true})
	default:
		return append(checks, messages.Check{Name: "started", Reason: messages.ReasonNotRunning})
	}
}

func serveOneCheck(w http.ResponseWriter, text []byte, checks []messages.Check, name string) {
	at := slices.IndexFunc(checks, func(check messages.Check) bool { return check.Name == name })
	switch {
	case at < 0:
		text = append(text, "no such check; there are:"...)
		for _, check := range checks {
			text = append(append(text, ' '), check.Name...)
		}
		write(w, http.StatusNotFound, plainText, append(text, '\n'))
	case checks[at].Passed:
		writeOK(w)
	default:
		write(w, http.StatusServiceUnavailable, plainText, appendCheck(text, checks[at]))
	}
}

// parseProbeQuery appends the excluded names to excluded. It does without url.ParseQuery, which allocates. It refuses
// no query, because a kubelet would take the refusal for a failed probe. A name that cannot be decoded is an unknown name.
func parseProbeQuery(excluded []string, query string) (_ []string, verbose bool) {
	for pair := range strings.SplitSeq(query, "&") {
		switch key, value, _ := strings.Cut(pair, "="); unescaped(key) {
		case "verbose":
			verbose = true
		case "exclude":
			excluded = append(excluded, unescaped(value))
		}
	}
	slices.Sort(excluded)
	return slices.Compact(excluded), verbose
}

func unescaped(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}

// appendVerbose writes a probe's answer in Kubernetes' form. It overwrites the elements of excluded.
func appendVerbose(text []byte, probe string, checks []messages.Check, excluded []string) (_ []byte, passed bool) {
	passed = true
	for _, check := range checks {
		if at := slices.Index(excluded, check.Name); at >= 0 {
			excluded = slices.Delete(excluded, at, at+1)
			text = appendStrings(text, "[+]", check.Name, " excluded: ok\n")
			continue
		}
		text = appendCheck(text, check)
		passed = passed && check.Passed
	}
	if len(excluded) > 0 {
		text = append(text, "warn: some health checks cannot be excluded: no matches for "...)
		for _, unknown := range excluded {
			text = append(strconv.AppendQuote(text, unknown), ',')
		}
		text[len(text)-1] = '\n'
	}
	if passed {
		return appendStrings(text, probe, " check passed\n"), true
	}
	return appendStrings(text, probe, " check failed\n"), false
}

func appendCheck(text []byte, check messages.Check) []byte {
	if check.Passed {
		return appendStrings(text, "[+]", check.Name, " ok\n")
	}
	return appendStrings(text, "[-]", check.Name, " failed: ", string(check.Reason), "\n")
}

func appendStrings(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(text, part...)
	}
	return text
}
