package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// lowerAfter is how long a node must be watched before a lower threshold is proposed. Much slow work runs only once
	// a day.
	lowerAfter = 24 * time.Hour
	// briefOutage is the longest outage through which a node should stay ready.
	briefOutage = time.Minute

	leastStallTimeout   = 30 * time.Second
	leastStoreDownAfter = 5 * time.Second
)

// LongestStill holds the longest times for which one source of work stood still, and then moved again.
type LongestStill struct {
	Plain, Unclear time.Duration
}

// Longer returns the longer plain standstill and the longer unclear standstill of the two records.
func (s LongestStill) Longer(other LongestStill) LongestStill {
	return LongestStill{max(s.Plain, other.Plain), max(s.Unclear, other.Unclear)}
}

// Outages holds the longest outage that one store has recovered from, and the longest that was brief.
type Outages struct {
	Longest, Brief time.Duration
}

func (o *Outages) note(length time.Duration) {
	o.Longest = max(o.Longest, length)
	if length <= briefOutage {
		o.Brief = max(o.Brief, length)
	}
}

// WorkRecord holds the longest standstills of one source of work.
type WorkRecord struct {
	Kind   messages.StallKind
	Source string
	LongestStill
	// OwnTimeout and OwnTrialAfter are zero unless the work overrides stallTimeout or trialAfter. OwnTrialAfter does
	// not include the time that each node adds.
	OwnTimeout, OwnTrialAfter time.Duration
}

// NewWorkRecord returns the record of some work. It compares the work's limits with the node's options, to learn which
// limits the work overrides.
func NewWorkRecord(kind messages.StallKind, source string, longest LongestStill, limits StallLimits, node Options) WorkRecord {
	record := WorkRecord{Kind: kind, Source: source, LongestStill: longest}
	if limits.Timeout != node.StallTimeout {
		record.OwnTimeout = limits.Timeout
	}
	if limits.RetryAfter != node.retryAfter() {
		record.OwnTrialAfter = limits.RetryAfter
	}
	return record
}

// StoreRecord holds the longest outages of one store.
type StoreRecord struct {
	Path      string
	DownAfter time.Duration
	Outages
}

// scope is what a threshold applies to: the node, or a component that overrides the threshold.
type scope struct {
	name    string // empty for the node
	current time.Duration
}

// longestIn has, for each scope, the longest standstill or outage that the scope's threshold has judged.
type longestIn map[scope]time.Duration

func (l longestIn) note(node time.Duration, own scope, isOwn bool, length time.Duration) {
	if !isOwn {
		own = scope{current: node}
	}
	if length > 0 {
		l[own] = max(l[own], length)
	}
}

func (l longestIn) scopes() []scope {
	return slices.SortedFunc(maps.Keys(l), func(a, b scope) int { return strings.Compare(a.name, b.name) })
}

// Advise proposes thresholds under which the node would have survived its standstills and outages, with room to spare.
func Advise(o Options, watched time.Duration, work []WorkRecord, stores []StoreRecord) messages.Advice {
	advice := observed(watched, work, stores)
	plain, unclear, brief := longestIn{{current: o.StallTimeout}: 0}, longestIn{}, longestIn{{current: o.StoreDownAfter}: 0}
	for _, w := range work {
		name := strings.TrimSpace(string(w.Kind) + " " + w.Source)
		plain.note(o.StallTimeout, scope{name, w.OwnTimeout}, w.OwnTimeout != 0, w.Plain)
		unclear.note(o.retryAfter(), scope{name, w.OwnTrialAfter}, w.OwnTrialAfter != 0, w.Unclear)
	}
	for _, s := range stores {
		brief.note(o.StoreDownAfter, scope{s.Path, s.DownAfter}, s.DownAfter != o.StoreDownAfter, s.Brief)
	}

	propose := func(option string, s scope, factor int, longest, least time.Duration, what string) time.Duration {
		value, why := roundedUp(times(longest, float64(factor))), fmt.Sprintf("%d times the longest %s, of %s", factor, what, longest.Round(time.Millisecond))
		if longest == 0 {
			why = "there has been no " + what
		}
		least = min(least, s.current)
		switch {
		case value < s.current && least < s.current && watched < lowerAfter:
			value, why = s.current, why+"; it is lowered only after a day's watching"
		case value < least:
			value, why = least, why+"; no less is advised"
		}
		advice.Proposals = append(advice.Proposals, messages.Proposal{Option: option, For: s.name, Current: seconds(s.current), Proposed: seconds(value), Why: why})
		return value
	}
	proposed := o
	for _, s := range plain.scopes() {
		value := propose("stallTimeout", s, checkpoints, plain[s], max(leastStallTimeout, times(o.ReconcileTimeout, 2)), "standstill")
		if s.name == "" {
			proposed.StallTimeout = value
		}
	}
	for _, s := range unclear.scopes() {
		if needed := times(unclear[s], 2); needed > s.current || s.name == "" && needed > proposed.retryAfter() {
			propose("trialAfter", s, 2, unclear[s], 0, "unclear standstill")
		}
	}
	for _, s := range brief.scopes() {
		propose("storeDownAfter", s, 2, brief[s], leastStoreDownAfter, "outage within a minute")
	}
	return advice
}

func observed(watched time.Duration, work []WorkRecord, stores []StoreRecord) messages.Advice {
	advice := messages.Advice{Watched: seconds(watched), Standstills: []messages.Standstill{}, Outages: []messages.Outage{}}
	for _, w := range work {
		for i, length := range [...]time.Duration{w.Plain, w.Unclear} {
			if length > 0 {
				advice.Standstills = append(advice.Standstills, messages.Standstill{Kind: w.Kind, Source: w.Source, Length: seconds(length), Unclear: i == 1})
			}
		}
	}
	for _, s := range stores {
		if s.Longest > 0 {
			advice.Outages = append(advice.Outages, messages.Outage{Store: s.Path, Length: seconds(s.Longest)})
		}
	}
	slices.SortStableFunc(advice.Standstills, func(a, b messages.Standstill) int { return cmp.Compare(b.Length, a.Length) })
	slices.SortStableFunc(advice.Outages, func(a, b messages.Outage) int { return cmp.Compare(b.Length, a.Length) })
	return advice
}

// roundedUp rounds a length of time up to a figure that a person would write.
func roundedUp(length time.Duration) time.Duration {
	step := 100 * time.Millisecond
	for _, coarser := range [...]time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 5 * time.Minute} {
		if length > 4*coarser {
			step = coarser
		}
	}
	return later(length, step-1).Truncate(step)
}
