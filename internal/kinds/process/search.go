package process

import (
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// search finds the line at which goroutines pile up. It compares two counts: one from when their number began to rise,
// and one from when the growth was certain. The cell's mutex guards it.
type search struct {
	underWay bool
	rise     rules.Rise // at the latest look
	earlier  evidence.Piles
}

func (p *Process) searchIfDue() {
	rise, earlier := p.rule.Rise(), p.search.earlier
	switch {
	case p.search.underWay:
	case rise <= p.search.rise:
		p.search.rise = rise
		if rise == rules.Steady {
			p.search.earlier = nil
		}
	case !p.Node.ReadsStacks():
		p.search.rise = rise
		p.rule.PileUpAt("")
	default:
		p.search.underWay = true
		p.Cell.Go(hostcall.Capture, func() {
			piles := evidence.CountPiles()
			line := piles.GrownSince(earlier)
			p.Cell.Update(func(rules.Stamp) {
				p.search = (search{rise: rise, earlier: piles})
				if rise == rules.Growing {
					p.rule.PileUpAt(line)
				}
			})
		})
	}
}
