package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// account is what a store says of the calls that do not return, and what the runtime has heard of that.
type account struct {
	saying          messages.Finding
	steadySince     time.Duration // since when it has said so, answered its probes, and had a call that hangs
	outside, inside doubt
}

func (a *account) says(finding messages.Finding) doubt {
	if finding == messages.FindingOutside {
		return a.outside
	}
	return a.inside
}

// reviewAccount follows a store that is asked "when a call has been under way for a second, and then at each sample".
func (s *store) reviewAccount() {
	if !s.spec.Explains {
		return
	}
	a := &s.account
	hanging := s.hasCall(longAgo, s.now-time.Second-2*s.noticing())
	s.keepWhile(&a.steadySince, hanging && s.started && !s.failsProbes())
	heard := a.steadySince != never && s.now > max(a.steadySince+s.options.SampleInterval, s.probedBy())+s.options.SampleInterval+2*s.latency
	hear := func(before doubt, says bool) doubt {
		return doubt{s.mayHaveCall(longAgo) && (says || before.may && !heard), says && heard}
	}
	a.outside, a.inside = hear(a.outside, a.saying == messages.FindingOutside), hear(a.inside, a.saying == messages.FindingInside)
}
