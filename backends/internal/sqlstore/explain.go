package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/messages"
)

// An account says what this node's calls wait for. A stored account is never changed.
type account struct {
	finding   messages.Finding
	fact      string
	lock      *process // the holder of a lock that they wait for
	forgotten *state   // the connection of this node's that is in their way, or may be
	at        time.Duration
}

// stillForgotten reports whether the calls wait for a connection that the node has not touched since.
func (a account) stillForgotten() bool {
	return a.forgotten != nil && !a.forgotten.session.isGone() && a.forgotten.session.state().leftSince(a.forgotten.movedAt)
}

// recentAccount returns the latest account, or the zero account if that is out of date. The runtime asks for an account
// at each sample for as long as calls hang.
func (w *Watch) recentAccount() account {
	if a := w.account.Load(); a != nil && now()-a.at < 2*max(w.health.Options().SampleInterval, time.Second) {
		return *a
	}
	return account{}
}

func (w *Watch) explain(ctx context.Context) (messages.Finding, string, error) {
	a := w.findOut(ctx)
	// Whoever has the rows open may be working through them, with a call for each.
	if a == unreadRows && now()-time.Duration(w.servedAt.Load()) < w.health.Options().StallTimeout/6 {
		a.finding = messages.FindingUnclear
	}
	a.at = now()
	w.account.Store(&a)
	return a.finding, a.fact, nil
}

// findOut finds what the calls wait for. It asks the server only if the node cannot see the answer for itself.
func (w *Watch) findOut(ctx context.Context) account {
	own, before := w.sessions.list(), w.recentAccount()
	s := scene{own: withoutBlocking(states(own)), tick: w.health.Options().Tick(), asked: now()}
	awaited := func(c state) bool { return c.calling && !s.left(c) }
	awaits := slices.ContainsFunc(s.own, awaited)

	pool := w.gauge.Read()
	if !awaits && slices.ContainsFunc(s.own, s.unread) {
		return unreadRows
	}
	if pool.Full && !pool.Dialing && !slices.ContainsFunc(s.own, func(c state) bool { return !s.left(c) }) {
		return account{finding: messages.FindingInside, fact: "this node holds every connection of the pool, and uses none"}
	}
	if starver, found := w.starver(); found && w.starved.Load() {
		// Real work may have got a connection and met a lock. A begin waits for nothing but the pooler.
		if slices.ContainsFunc(s.own, func(c state) bool { return awaited(c) && !c.chore }) {
			return account{finding: messages.FindingUnclear, fact: "the pooler has no connection left, and " + starvedFact}
		}
		return account{finding: messages.FindingInside, fact: "they queue in the pooler, where " + starvedFact, forgotten: &starver}
	}
	dialect := w.Dialect.Load()
	if dialect == nil {
		s.siblings = states(w.siblings())
		return s.unlessOwnLock(account{finding: messages.FindingUnclear})
	}
	if !awaits && before.lock == nil && before.forgotten == nil {
		return account{finding: messages.FindingUnclear}
	}

	if err := w.ask(ctx, dialect, own, &s); err != nil {
		w.askFailed.Store(true)
		w.Store.Operation(activityOperation).Record(actors.Doubtful(err))
		return account{finding: messages.FindingUnclear, fact: "the server could not be asked what they wait for: " + err.Error()}
	}
	w.forgiveAsking()
	s.own, s.siblings = withoutBlocking(states(own)), states(w.siblings())
	return s.account(before)
}

// ask fills in the server's side of the scene.
func (w *Watch) ask(ctx context.Context, dialect *Dialect, own []*Session, s *scene) error {
	// The probe has passed, and must not be failed by the time that this takes.
	ctx, cancel := context.WithTimeout(ctx, max(w.health.Options().StoreDownAfter, time.Second)/2)
	defer cancel()
	return w.prober.Ask(ctx, w.dialProbe, func(ctx context.Context, conn probe.Conn) (err error) {
		c := conn.(*probeConn)
		c.used, s.asked = true, now()
		s.processes, err = dialect.processes(ctx, c.Query, own)
		s.answered = now()
		s.pooler = !slices.ContainsFunc(s.processes, func(p process) bool { return p.IsProbe && p.PID == c.PID() })
		return err
	})
}

// forgiveAsking lets the host's next success clear the errors of [Watch.ask]. A success of ask itself is not recorded,
// because that would end a run of the host's failures.
func (w *Watch) forgiveAsking() {
	failed := w.askFailed.Swap(false)
	if failed {
		w.unanswered.ChoreFailed(w.Store.Operation(activityOperation))
	}
}

// activityOperation has the errors of asking the server what calls wait for.
const activityOperation = "activity"

const starvedFact = "this node has left transactions open"

var unreadRows = account{finding: messages.FindingInside, fact: "this node has neither read nor closed the rows of a query"}
