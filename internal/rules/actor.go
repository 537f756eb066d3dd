package rules

import "time"

// ActorCounts are one reading of a watched actor.
type ActorCounts struct {
	// Each goes up when a message is entered and again when it is left, so it is odd inside one.
	User, System uint32
	Mail         int
	Reported     bool // the host has reported its progress since the last reading
	Looping      bool // it panics as it starts
	Suspended    bool // after a panic, until its supervisor acts
	PingAnswered bool // the mailbox has delivered the latest ping
}

// Inside reports whether the actor is in a message.
func (c ActorCounts) Inside() bool { return (c.User|c.System)&1 == 1 }

// Actor follows one watched actor.
//
// A mailbox that drops messages goes on counting them. So an actor that seems to ignore its mail is sent a
// ping, and if the mailbox delivers that and nothing else, the mail is not there.
type Actor struct {
	user, system    uint32
	inside, ignored Progress
	dropped         int32 // mail that is counted and not there
	mailAtPing      int32 // zero with no ping out
}

// Observe takes a reading. It reports whether the actor has moved since the last.
func (a *Actor) Observe(now time.Duration, c ActorCounts) (moved bool) {
	tookMail := c.User != a.user
	moved = tookMail || c.System != a.system || c.Reported
	switch {
	case tookMail || c.Suspended:
		a.dropped, a.mailAtPing = 0, 0
	case c.PingAnswered && a.mailAtPing > 0:
		a.dropped, a.mailAtPing = a.mailAtPing, 0
		tookMail = true
	}
	a.inside.Observe(now, c.Inside(), moved)
	// System messages do not excuse ignored mail, but a crash loop does: a restart would not end it.
	a.ignored.Observe(now, a.Mail(c.Mail) > 0 && !c.Looping, tookMail || c.Reported)
	a.user, a.system = c.User, c.System
	return moved
}

// Mail is how many of the messages that the mailbox counts are really there.
func (a *Actor) Mail(counted int) int { return max(counted-int(a.dropped), 0) }

// TakePing reports, once for each standstill, that the mailbox must be sent a ping.
func (a *Actor) TakePing(now time.Duration, c ActorCounts) bool {
	due := !c.Inside() && !c.Suspended && a.mailAtPing == 0 && a.ignored.still.aged(now, 1)
	if due {
		a.mailAtPing = int32(min(c.Mail, 1<<31-1))
	}
	return due
}

// StillSince is since when the actor has had work and not moved, or Never.
func (a *Actor) StillSince() time.Duration {
	return min(a.inside.StillSince(), a.ignored.StillSince())
}
