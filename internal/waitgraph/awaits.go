package waitgraph

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/nodehealth/nodehealth/messages"
)

// Actor is one actor that goroutines may wait for. Two pointers are the same actor only if they are equal.
type Actor struct {
	Name    string
	Address string // of its node, if that is another
}

// Await is a link that is known and not inferred: a goroutine has asked an actor, and has had no reply.
type Await struct {
	From    uint64 // the goroutine
	To      *Actor
	Message string // the type of the request
	Order   uint64 // among the requests of its system
	Room    bool   // the goroutine waits for room in the actor's mailbox, and not for a reply

	Mail     int  // in the actor's mailbox
	Advanced bool // the actor has finished some message since
	Handled  bool // it has finished as many as it takes to reach this one
}

func (g *Graph) addAwaits(facts Facts) {
	if len(facts.Awaits) == 0 {
		return
	}
	g.awaits, g.byActor = map[uint64][]*Await{}, map[*Actor]*Work{}
	for i := range facts.Awaits {
		g.awaits[facts.Awaits[i].From] = append(g.awaits[facts.Awaits[i].From], &facts.Awaits[i])
	}
	for i := range facts.Work {
		g.byActor[facts.Work[i].Actor] = &facts.Work[i]
	}
}

// awaitsOf returns the known waits of a goroutine. A request is a wait only while its sender is parked on a future,
// since a sender may go on and read the reply later, or never.
func (q *Inquiry) awaitsOf(n *node) (awaits []*Await) {
	sender := n.ID
	switch {
	case n.work != nil && n.work.Sender != 0:
		sender = n.work.Sender
	case n.Name != "":
		return nil // a simulation makes up the ids of its goroutines
	}
	for _, await := range q.graph.awaits[sender] {
		if await.Room {
			return []*Await{await}
		}
		// A worker's goroutine may have sent the request for other work.
		itsOwn := n.work == nil || await.Order > n.work.SentAfter
		if wait := n.Stack.Wait; itsOwn && (wait == OnReply || wait == Unseen) {
			awaits = append(awaits, await)
		}
	}
	return awaits
}

func (w *walk) awaitsRoom(s *step) bool {
	awaits := w.awaitsOf(s.node)
	return len(awaits) > 0 && awaits[0].Room
}

// linkAwaits follows the known waits of a step, and reports whether there are any. Nothing need then be inferred.
func (w *walk) linkAwaits(s *step) bool {
	awaits := w.awaitsOf(s.node)
	for _, await := range awaits {
		work := w.graph.byActor[await.To]
		// Began counts only the actor's own messages. Its Since would let two actors vouch for each other for ever.
		working := work == nil || await.Advanced && w.lately(work.Began)
		standIn := &step{node: &node{Goroutine: &Goroutine{Stack: &Stack{}}}, from: s, trust: s.trust, via: await}
		switch {
		case await.To.Address != "":
			w.consider(standIn, end{kind: messages.FindingUnclear, doing: "is across the network, on " + await.To.Address})
		case slices.ContainsFunc(s.chain(), func(earlier *step) bool { return earlier.work != nil && earlier.work.Actor == await.To }):
			s.closes = await
		case !working:
			first := len(w.steps)
			w.addWork(s, work, sure)
			for _, added := range w.steps[first:] {
				added.via = await
			}
		case await.Handled, !await.Advanced:
			// The actor may have left the reply to a timer, to a later message or to another goroutine.
			w.consider(standIn, end{kind: messages.FindingUnclear, doing: "has taken the request, and has not replied"})
		default:
			doing := fmt.Sprintf("is working and %d messages behind", await.Mail)
			w.consider(standIn, end{kind: messages.FindingMoving, doing: doing, overloaded: w.Now-w.work.Began >= w.Timeout/3})
		}
	}
	return len(awaits) > 0
}

// awaitedBy returns the step that a waiter is known to wait for, or nil.
func (w *walk) awaitedBy(waiter *step) *step {
	for _, s := range w.steps {
		if s.via != nil && s.from.node == waiter.node {
			linked := *s
			linked.from, linked.trust = waiter, min(s.trust, waiter.trust)
			return &linked
		}
	}
	return nil
}

// doing describes the wait, as in `awaits "pricer"`.
func (a *Await) doing() string {
	if a.Room {
		return "waits for room in the full mailbox of " + strconv.Quote(a.To.Name)
	}
	return "awaits " + strconv.Quote(a.To.Name)
}
