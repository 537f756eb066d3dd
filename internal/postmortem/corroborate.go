package postmortem

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// sameMoment is how far apart two components may publish what one call has changed.
const sameMoment = 250 * time.Millisecond

// corroborated adds to the last status what the other journals know better. After a crash of the machine, or on a
// full disk, any one file may have lost its end. What cannot be read adds nothing.
func (s status) corroborated(folder runFolder, lost bool) status {
	r, _ := folder.records(new(int))
	if cause := r.fatalCause(); cause != "" {
		s.Trouble, s.Cause = messages.EndedFatal, cause
	} else if stall, ok := r.lastStall(); ok && s.Trouble == "" && (lost || stall.At.After(s.At)) { // or the status saw it heal
		s.Trouble, s.Cause = messages.EndedStalled, cmp.Or(r.summary(messages.ReasonStalled), stall.Message)
	}
	if n := len(r.Changes); n > 0 && r.Changes[n-1].At.After(s.At) {
		s.At = r.Changes[n-1].At
	}
	if lost {
		s = s.withLastReport(folder)
	}
	return s
}

func (s status) withLastReport(folder runFolder) status {
	report, _ := readLast[messages.Report](folder.path, reportJournal, new(int))
	if report == nil {
		return s
	}
	if report.At.After(s.At) {
		s.At = report.At
	}
	if node := report.Find(messages.PathNode); node != nil {
		if details, ok := node.Details.(*messages.NodeDetails); ok {
			s.State = details.State
		}
	}
	return s
}

func (r Records) fatalCause() string {
	cause := r.summary(messages.ReasonFatal)
	if i := slices.IndexFunc(r.Errors, func(e Error) bool { return e.Path == messages.PathLiveness && e.Operation == "fatal" }); i >= 0 {
		return cmp.Or(cause, "a fatal error came") + ": " + text.Printable(text.Cut(r.Errors[i].Message, maxCause))
	}
	if i := slices.IndexFunc(r.Changes, func(c messages.Change) bool { return isLiveness(c, messages.ReasonFatal) }); i >= 0 {
		return cmp.Or(cause, r.Changes[i].Message)
	}
	return cause
}

func (r Records) summary(trigger messages.Reason) string {
	for _, e := range slices.Backward(r.Evidence) {
		if e.Trigger == trigger {
			return e.Summary
		}
	}
	return ""
}

// lastStall returns the change that began a stall, if that never ended, or ended only as the node left RUNNING.
func (r Records) lastStall() (began messages.Change, holds bool) {
	var healed time.Time
	for _, c := range r.Changes {
		switch {
		case isLiveness(c, messages.ReasonStalled):
			began, holds, healed = c, true, time.Time{}
		case holds && healed.IsZero() && c.Path == messages.PathLiveness:
			healed = c.At
		}
	}
	if healed.IsZero() {
		return began, holds
	}
	return began, slices.ContainsFunc(r.Changes, func(c messages.Change) bool {
		return c.Path == messages.PathNode && c.Status == messages.Down && c.At.Sub(healed).Abs() <= sameMoment
	})
}

func isLiveness(c messages.Change, reason messages.Reason) bool {
	return c.Path == messages.PathLiveness && c.Reason == reason
}
