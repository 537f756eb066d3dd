// Package rules decides every verdict. Each rule is a plain struct that takes events and a time, and
// has no goroutine, lock or clock, so it can be read and tested as a transcript.
//
// Times are watched time (see [Timeline]). A rule's Deadline is the next time at which its verdict, or the work that it
// asks for, can change without any event. The deadline is [Never] if there is no such time.
package rules

import (
	"fmt"

	"github.com/nodehealth/nodehealth/messages"
)

var up = messages.Verdict{Status: messages.Up}

func degraded(reason messages.Reason, format string, args ...any) messages.Verdict {
	return messages.Verdict{Status: messages.Degraded, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func down(reason messages.Reason, format string, args ...any) messages.Verdict {
	return messages.Verdict{Status: messages.Down, Reason: reason, Message: fmt.Sprintf(format, args...)}
}
