package rules

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// maxReplyTallies bounds the types of request that are judged for one kind of actor. It also bounds the actors that are
// judged one by one.
const maxReplyTallies = 1024

// Asked names an actor, and one type of request to that actor.
type Asked struct{ PID, Address, Message string }

// Replies judges a set of actors by whether they answer requests.
//
// Each type of request is judged over all the actors, which finds a fault in actors that live for one request. An
// actor that leaves a request unanswered is then also judged alone, which finds one bad actor among many.
type Replies struct {
	messages.ActorRequests
	byType, byActor map[Asked]*replyTally
	worst           *messages.Unanswered
}

type replyTally struct {
	ended, unanswered window
	first             time.Duration // when the tally was made
	latest            Asked         // the latest request that went unanswered
}

// Count takes requests that have ended. If asked has no PID, the requests count only for their type.
func (r *Replies) Count(now, failureWindow time.Duration, asked Asked, answered, unanswered int64) {
	r.Answered += uint64(answered)
	r.Unanswered += uint64(unanswered)
	if r.byType == nil {
		r.byType, r.byActor = map[Asked]*replyTally{}, map[Asked]*replyTally{}
	}
	count := func(tallies map[Asked]*replyTally, key Asked, begin bool) {
		if tallies[key] == nil && begin && len(tallies) < maxReplyTallies {
			tallies[key] = &replyTally{first: now}
		}
		if t := tallies[key]; t != nil {
			t.ended.addMany(now, failureWindow, answered+unanswered)
			if unanswered > 0 {
				t.unanswered.addMany(now, failureWindow, unanswered)
				t.latest = Asked{cmp.Or(asked.PID, t.latest.PID), asked.Address, asked.Message}
			}
		}
	}
	count(r.byType, Asked{Address: asked.Address, Message: asked.Message}, true)
	count(r.byActor, asked, unanswered > 0 && asked.PID != "")
}

// Judge finds the requests that go unanswered most. It drops the tallies that have nothing left within the failure
// window.
func (r *Replies) Judge(now, failureWindow, stallTimeout time.Duration) {
	r.worst = nil
	for key, t := range r.byType {
		if t.ended.latest().within(now, failureWindow) {
			r.consider(now, failureWindow, t)
		} else {
			delete(r.byType, key)
		}
	}
	for key, t := range r.byActor {
		// An actor's tally starts at its first timeout, and lacks the replies before that. A short hiccup would look
		// like a total failure, so the timeouts must span some time.
		switch latest := t.unanswered.latest(); {
		case !latest.within(now, failureWindow):
			delete(r.byActor, key)
		case latest.at-t.first >= min(failureWindow/6, stallTimeout/12):
			r.consider(now, failureWindow, t)
		}
	}
}

func (r *Replies) consider(now, failureWindow time.Duration, t *replyTally) {
	share, mostly := shareFailed(&t.ended, &t.unanswered, now, failureWindow)
	found := messages.Unanswered{PID: t.latest.PID, Address: t.latest.Address, Message: t.latest.Message, FailureShare: share}
	// The names break a tie, since a map has no order of its own.
	if w := r.worst; mostly && (w == nil || cmp.Or(cmp.Compare(w.FailureShare, found.FailureShare),
		cmp.Compare(found.PID, w.PID), cmp.Compare(found.Message, w.Message), cmp.Compare(found.Address, w.Address)) < 0) {
		r.worst = new(found)
	}
}

// Worst returns the requests that [Replies.Judge] found to be mostly unanswered, or nil.
func (r *Replies) Worst() *messages.Unanswered { return r.worst }

func unansweredRequests(u *messages.Unanswered) messages.Verdict {
	actor := cmp.Or(named("", u.PID), "that was asked") + Prefixed(" on ", u.Address)
	return degraded(messages.ReasonUnanswered, "The actor %s has left %.0f%% of the recent %s requests unanswered.", actor, 100*u.FailureShare, u.Message)
}
