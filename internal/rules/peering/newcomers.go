package peering

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// replaceAbsent lets a new process take the place of a peer that is out of reach, since under some schedulers a
// node comes back with another name.
func (f *Fleet) replaceAbsent(now time.Duration) {
	var awaited, unseen, others, strangers, newcomers []*peer
	for _, p := range f.peers {
		switch {
		case p.absent == rules.Never && (p.arrived == rules.Never || p.restart != nil):
		case p.absent == rules.Never && p.young:
			newcomers = append(newcomers, p)
		case p.absent == rules.Never:
			strangers = append(strangers, p)
		case p.restart.down() && p.restart.stage == away:
			awaited = append(awaited, p)
		case p.absent < f.healed && !p.digest.Flags.has(Leaving):
			unseen = append(unseen, p)
		default:
			others = append(others, p)
		}
	}
	// A peer that is still missing after a partition may have restarted during the partition, so it is matched first.
	// If its successor were matched with an awaited restart, that restart's turn would be free too soon. Every later
	// wave of restarts would then have one node too many.
	for _, gone := range unseen {
		replaced := f.replace(now, gone, strangers, gone.absent)
		if !replaced {
			replaced = f.replace(now, gone, newcomers, f.healed)
		}
		if !replaced {
			others = append(others, gone)
		}
	}
	for _, gone := range awaited { // a quick successor may be heard before the news that the restart has begun
		f.replace(now, gone, newcomers, gone.restart.began-Notice(f.own.stallTimeout))
	}
	// The other absent peers get only the newcomers that no restart has claimed for some time. The wait is needed
	// because a restarting peer may be noticed as missing only after its successor has arrived.
	newcomers = slices.DeleteFunc(newcomers, func(p *peer) bool {
		return len(others) == 0 || !f.lasted(now, p.arrived, f.patience(away, f.own.stallTimeout))
	})
	for _, gone := range others {
		replaced := f.replace(now, gone, newcomers, gone.absent)
		if !replaced && f.reached(now, gone.absent+KeepAbsent) {
			f.forget(gone)
		}
	}
}

// replace gives an absent peer's place to the first newcomer that arrived no earlier than after. It reports whether
// there was such a newcomer.
func (f *Fleet) replace(now time.Duration, gone *peer, newcomers []*peer, after time.Duration) bool {
	i := slices.IndexFunc(newcomers, func(p *peer) bool { return p.arrived != rules.Never && p.arrived >= after })
	if i < 0 {
		return false
	}
	heir, r := newcomers[i], gone.restart
	f.forget(gone)
	heir.arrived = rules.Never
	if r != nil && r.stage == away {
		f.watch(heir, r)
		f.follow(now, heir, heir.digest)
	}
	return true
}
