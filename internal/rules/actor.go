package rules

import "time"

// ActorCounts are one reading of a watched actor's counters.
type ActorCounts struct {
	// User and System count the two kinds of message. Each goes up when the actor enters a message and again when it
	// leaves the message, so an odd count means that the actor is inside one.
	User, System uint32
	Mail         int
	Reported     bool // the host has reported its progress since the last reading
	Looping      bool // the actor panics as it starts
	Suspended    bool // the actor has panicked, and its supervisor has not acted yet
	PingAnswered bool // the mailbox has delivered the latest ping
}

// Inside reports whether the actor is in a message.
func (c ActorCounts) Inside() bool { return (c.User|c.System)&1 == 1 }

// Actor works out whether one watched actor is stuck: inside one message, or ignoring its mail.
//
// A mailbox that drops messages still counts them. So an actor that seems to ignore its mail is sent a ping. If the
// mailbox delivers the ping and nothing else, the counted mail is not there.
type Actor struct {
	user, system    uint32
	inside, ignored Progress
	dropped         int32 // the messages that the mailbox counts, and has dropped
	mailAtPing      int32 // the mailbox's count when the ping was sent; zero if no ping is on its way
}

// Observe takes a reading of the actor. It reports whether the actor has moved since the last reading.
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
	// Handling system messages does not excuse ignored mail. A crash loop does, because a restart would not end the
	// loop.
	a.ignored.Observe(now, a.Mail(c.Mail) > 0 && !c.Looping, tookMail || c.Reported)
	a.user, a.system = c.User, c.System
	return moved
}

// Mail returns how many of the messages that the mailbox counts are really there.
func (a *Actor) Mail(counted int) int { return max(counted-int(a.dropped), 0) }

// TakePing reports whether the mailbox must be sent a ping now. It returns true once for each standstill.
func (a *Actor) TakePing(now time.Duration, c ActorCounts) bool {
	due := !c.Inside() && !c.Suspended && a.mailAtPing == 0 && a.ignored.still.aged(now, 1)
	if due {
		a.mailAtPing = int32(min(c.Mail, 1<<31-1))
	}
	return due
}

// StillSince returns the time since which the actor has had work and not moved, or Never.
func (a *Actor) StillSince() time.Duration {
	return min(a.inside.StillSince(), a.ignored.StillSince())
}
