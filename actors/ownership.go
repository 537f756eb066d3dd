package actors

import (
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// ownership is the component behind a [LeaseGroup].
type ownership struct {
	cell       cell
	stall      *stall
	partitions int
	leases     *Store
	onOverdue  func(context.Context)

	// Under the cell's mutex.
	rule     rules.Group[evidence.Piece]
	assigned bool // the host supplies the share
	telling  bool // onOverdue is running
}

func (*ownership) moved() bool { return false }

func (o *ownership) advance(now rules.Stamp) {
	h := o.cell.health
	var still []time.Duration
	for _, reconcile := range o.rule.Reconciles() {
		still = append(still, reconcile.StillSince())
	}
	o.stall.track(now.At, still...)
	if o.onOverdue == nil || o.telling || !h.Running() || !o.rule.TakeOverdue(now.At) {
		return
	}
	o.telling = true
	ctx := h.session.Load().ctx
	h.callbacks.Run(hostcall.Name{Role: "OnReconcileOverdue", Path: o.cell.path}, func() {
		hostcall.Contain(func() error { o.onOverdue(ctx); return nil }, func(err error) {
			o.cell.storeError(err, "OnReconcileOverdue", false)
			o.cell.update(func(rules.Stamp) { o.telling = false })
		})
	})
}

func (o *ownership) goroutines(matches func(since time.Duration) bool) (work evidence.Work) {
	for _, reconcile := range o.rule.Reconciles() {
		if matches(reconcile.StillSince()) {
			work.Pieces = append(work.Pieces, reconcile.Runner)
		}
	}
	return work
}

func (o *ownership) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return o.rule.Verdict(now, o.cell.health.Standby(), o.leaseVerdict(now, o.leases.verdictForAll).Status), o.rule.Deadline(now)
}

func (o *ownership) leaseVerdict(now time.Duration, read func(time.Duration) messages.Verdict) messages.Verdict {
	if o.leases.cell.removed.Load() {
		return messages.Verdict{Status: messages.Down, Reason: messages.ReasonUnknown, Message: "The lease store was removed."}
	}
	o.leases.cell.mu.Lock()
	defer o.leases.cell.mu.Unlock()
	return read(now)
}

func (o *ownership) details(now time.Duration) messages.Details {
	facts := o.rule.Facts()
	details := &messages.LeaseGroupDetails{
		Partitions: o.partitions, Running: facts.Running, Standby: !facts.Running && o.cell.health.Standby(),
		Owned: slices.Clone(facts.Owned), Share: slices.Clone(facts.Share), Members: slices.Clone(facts.Members),
		Handover:   facts.Handover(),
		LeaseStore: messages.LeaseStore{Name: o.leases.name, Verdict: o.leaseVerdict(now, o.leases.rule.Verdict)},
	}
	o.leases.cell.locked(func(rules.Stamp) { details.LeaseStore.StoreDetails = o.leases.storeDetails(now) })
	return details
}

// follows leaves a lease store's own trouble with the group, which is where it shows in the tree.
func (o *ownership) follows(now time.Duration, verdict messages.Verdict) bool {
	shownElsewhere := o.leases.cell.species.kind != ""
	switch verdict.Reason {
	case messages.ReasonLeaseStoreDown, messages.ReasonLeaseStoreFailing:
		return shownElsewhere && !o.leases.cell.removed.Load()
	case messages.ReasonReconcileOverdue:
		stores := slices.DeleteFunc(o.cell.health.storesFor(now, o.cell.waits), func(s *Store) bool { return s == o.leases && !shownElsewhere })
		return anyAway(stores, now)
	default:
		return false
	}
}
