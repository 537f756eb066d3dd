// Package leasegroup is the component that judges the node's part in a set of leased partitions.
package leasegroup

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// maxMoveMessage bounds the message of a move. It is reached only if members have very long names.
const maxMoveMessage = 2048

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "lease group", Section: rules.SectionOwnership, Reports: messages.KindLeaseGroup,
	Accepts:    component.WaitsOn | component.OnReconcileOverdue,
	Thresholds: rules.HandoverThresholds | rules.ReconcileThresholds | rules.StallThresholds,
}

// Leases is the store that holds a group's leases. No method takes the mutex of that store's cell.
type Leases interface {
	Path() string
	ShownElsewhere() bool
	Join(group component.Cell)
	Leave(group component.Cell)
	Status(now time.Duration) messages.Status
	Show(now time.Duration) messages.LeaseStore
	Failure(now time.Duration) rules.Period
}

// Group follows the node's part in one lease group.
type Group struct {
	stall.Base
	partitions int
	leases     Leases
	onOverdue  func(context.Context) // the host's function, or nil
	onMove     func(messages.Move)   // runs under the cell's mutex
	title      string

	// Under the cell's mutex.
	source   *stall.Source
	meter    *stall.Meter
	begun    uint64 // how many reconciles have begun
	rule     rules.LeaseGroup[stall.Piece]
	assigned bool             // the host supplies the share
	telling  bool             // onOverdue is running
	told     rules.GroupFacts // the facts as of the latest move
	reported bool             // the host has made a report since the latest move
}

// New returns a group that does not run, with the node as its only member. [Group.Enrolled] must follow.
func New(base stall.Base, settings component.Settings, partitions int, leases Leases, onMove func(messages.Move)) *Group {
	cell, board := base.Cell, base.Board
	base.Waits = base.Waits.Or(component.Waits{Paths: []string{leases.Path()}, Classes: component.PrimaryStores})
	g := &Group{Base: base, partitions: partitions, leases: leases, onOverdue: settings.OnOverdue, onMove: onMove, title: "a reconcile of " + strconv.Quote(settings.Name)}
	g.rule.Report(0, rules.GroupFacts{Members: []string{g.Node.ID()}, Owned: []int{}, Share: rules.Share(g.Node.ID(), nil, partitions)})
	g.told = g.rule.Facts()
	g.source = board.NewSource(cell, settings.Options, g.Waits)
	board.WantCensuses()
	g.meter = board.NewMeter(cell, settings.Options, stall.Metered{
		Kind: messages.StallReconcile, Name: settings.Name, Source: g.source,
		Describe: func(age string) (string, *evidence.Suspects) {
			return fmt.Sprintf("a reconcile of %q has been running for %s", settings.Name, age), g.source.Suspects()
		},
	})
	g.Tune(0, settings.Options)
	return g
}

// Enrolled starts to follow the lease store. New cannot do that, because the store would wake a cell that has no actor
// yet.
func (g *Group) Enrolled() {
	g.leases.Join(g.Cell)
	g.Cell.Wake() // the store's status may have changed meanwhile
}

// Retire implements [component.Retiring].
func (g *Group) Retire() { g.leases.Leave(g.Cell) }

// Tune implements [component.Component].
func (g *Group) Tune(now time.Duration, o rules.Options) {
	g.rule.HandoverGrace, g.rule.ReconcileTimeout = o.HandoverGrace, o.ReconcileOverdueAfter()
	g.source.Tune(o)
	g.meter.Tune(now, o)
}

// Advance implements [component.Component].
func (g *Group) Advance(now rules.Stamp) {
	g.tellMove(now)
	var pieces []stall.Piece
	for _, reconcile := range g.rule.Reconciles() {
		piece := reconcile.Runner
		piece.Since = reconcile.StillSince()
		if piece.Since > piece.Began {
			piece.Progressed = piece.Since
		}
		pieces = append(pieces, piece)
	}
	g.source.Track(now.At, pieces)
	g.meter.Track(now.At)
	if g.onOverdue == nil || g.telling || !g.Node.Life().Has(rules.Started) {
		return
	}
	overdue := g.rule.TakeOverdue(now.At)
	if overdue {
		g.tellOverdue(g.Node.Session())
	}
}

// tellMove records how the group has changed. It runs on the actor's turn, so that a flood of reports makes few moves.
func (g *Group) tellMove(now rules.Stamp) {
	if !g.reported {
		return
	}
	if move, moved := rules.MoveBetween(g.told, g.rule.Facts()); moved {
		move.At, move.Path, move.Message = now.Wall, g.Cell.Path(), text.Printable(text.Cut(move.Message, maxMoveMessage))
		g.onMove(move)
	}
	g.told, g.reported = g.rule.Facts(), false
}

func (g *Group) tellOverdue(ctx context.Context) {
	const role = "OnReconcileOverdue"
	g.telling = true
	g.Cell.Go(role, func() {
		hostcall.Contain(func() error { g.onOverdue(ctx); return nil }, func(err error) {
			g.Cell.StoreError(err, role, false)
			g.Cell.Update(func(rules.Stamp) { g.telling = false })
		})
	})
}

// Judge implements [component.Component].
func (g *Group) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return g.rule.Verdict(now, g.Node.Life().Has(rules.Standby), g.leases.Status(now)), g.rule.Deadline(now)
}

// Failure implements [component.Dating].
func (g *Group) Failure(now time.Duration, _ messages.Verdict) rules.Period {
	return g.leases.Failure(now)
}

// Details implements [component.Component].
func (g *Group) Details(now time.Duration) messages.Details {
	facts := g.rule.Facts()
	return &messages.LeaseGroupDetails{
		Partitions: g.partitions, Running: facts.Running, Standby: !facts.Running && g.Node.Life().Has(rules.Standby),
		Owned: slices.Clone(facts.Owned), Share: slices.Clone(facts.Share), Members: slices.Clone(facts.Members),
		Handover: facts.Handover(), LeaseStore: g.leases.Show(now),
	}
}

// IsSymptom implements [component.Component]. If a lease store shows only inside the group, the store's trouble is not
// a symptom: the group is the only cause that the report can list.
func (g *Group) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	switch verdict.Reason {
	case messages.ReasonLeaseStoreDown, messages.ReasonLeaseStoreFailing:
		return g.leases.ShownElsewhere()
	case messages.ReasonReconcileOverdue:
		return stall.AnyAway(slices.DeleteFunc(g.Board.StoresFor(now, g.Waits), func(s stall.Store) bool {
			return s.Path() == g.leases.Path() && !g.leases.ShownElsewhere()
		}), now)
	default:
		return false
	}
}
