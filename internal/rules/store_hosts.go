package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxFailingHosts bounds the hosts whose failures a store keeps.
const maxFailingHosts = 16

// hosts follows the remote hosts that an HTTP client calls. A client that fetches from many hosts always has some that
// fail. So one failure says nothing about the client, and only the share of failures does.
type hosts struct {
	many     bool
	failed   uint64 // the total of failed calls
	outcomes Outcomes
	probes   window // the failed probes, which count against the whole store
	failing  []failingHost
}

type failingHost struct {
	name     string
	failures window
}

// CallsManyHosts notes that calls have gone to more than one host. From then on the store is judged by the share
// of its calls that fail.
func (s *Store) CallsManyHosts() { s.hosts.many = true }

// CountCalls takes the total of the calls that have succeeded. It reports whether the details show a share of failures,
// which changes as time passes.
func (s *Store) CountCalls(now time.Duration, succeeded uint64) (shown bool) {
	h := &s.hosts
	h.outcomes.Window = s.FailureWindow
	h.outcomes.Count(now, succeeded+h.failed, h.failed)
	return h.many && s.failures.latest().within(now, s.FailureWindow)
}

// HostFailed records the host of a failed call. Past the bound, the host with the fewest recent failures makes room.
func (s *Store) HostFailed(now time.Duration, name string) {
	h := &s.hosts
	h.failed++
	if name == "" {
		return
	}
	i := slices.IndexFunc(h.failing, func(host failingHost) bool { return host.name == name })
	if i < 0 {
		if len(h.failing) == maxFailingHosts {
			slices.SortStableFunc(h.failing, func(a, b failingHost) int {
				return cmp.Compare(a.failures.count(now, s.FailureWindow), b.failures.count(now, s.FailureWindow))
			})
			h.failing = slices.Delete(h.failing, 0, 1)
		}
		i, h.failing = len(h.failing), append(h.failing, failingHost{name: name})
	}
	h.failing[i].failures.add(now, s.FailureWindow)
}

// failingHosts lists the hosts that have failed lately. The host with the most failures is first.
func (s *Store) failingHosts(now time.Duration) (list []messages.FailingHost) {
	if !s.hosts.many {
		return nil
	}
	for _, host := range s.hosts.failing {
		if failures := host.failures.count(now, s.FailureWindow); failures > 0 {
			list = append(list, messages.FailingHost{Host: host.name, Failures: failures})
		}
	}
	slices.SortFunc(list, func(a, b messages.FailingHost) int {
		return cmp.Or(cmp.Compare(b.Failures, a.Failures), cmp.Compare(a.Host, b.Host))
	})
	return list
}

func (s *Store) failureShare(now time.Duration) (share float64) {
	if s.hosts.many {
		share, _ = s.hosts.outcomes.Failing(now)
	}
	return share
}

// Verdict judges the store.
func (s *Store) Verdict(now time.Duration) messages.Verdict {
	share, mostly := s.hosts.outcomes.Failing(now)
	switch {
	case !s.hosts.many:
		return s.verdictOfOne(now)
	case !mostly:
		return s.withoutFailedCalls().verdictOfOne(now)
	}
	verdict := s.verdictOfOne(now)
	if verdict.Status != messages.Down {
		verdict = degraded(messages.ReasonMostlyFailing, "%.0f%% of the recent calls have failed.", 100*share)
	}
	var names []string
	for _, host := range s.failingHosts(now) {
		names = append(names, host.Host)
	}
	if len(names) > 0 {
		verdict.Message += " Calls to " + namesInWords(names) + " fail."
	}
	return verdict
}

// withoutFailedCalls returns a copy of the store that knows only the failures of its probes and its required
// operations.
func (s *Store) withoutFailedCalls() *Store {
	probed := *s
	probed.run, probed.failures = failedRun{}, s.hosts.probes
	if s.failedProbes == 0 {
		probed.failing = moment{}
	}
	return &probed
}

func (h hosts) clone() hosts {
	h.failing = slices.Clone(h.failing)
	windows := []*window{&h.probes, &h.outcomes.lately, &h.outcomes.latelyBad}
	for i := range h.failing {
		windows = append(windows, &h.failing[i].failures)
	}
	for _, w := range windows {
		w.buckets = slices.Clone(w.buckets)
	}
	return h
}
