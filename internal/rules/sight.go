package rules

import "time"

// Wait is what a piece of work was seen to wait for.
type Wait uint8

// The waits.
const (
	Unseen       Wait = iota // its goroutines are not known, or were not captured
	Spinning                 // it runs
	Sleeping                 // on a timer
	OnChannel                // or a select, a condition or a wait group
	OnLock                   // a mutex of either kind
	OnReply                  // of another actor
	OnWorker                 // it is an actor with mail that its dispatcher has not run
	OnPool                   // for a driver's pooled connection
	OnSupervisor             // it is an actor that panicked, and has been neither restarted nor stopped
	OnDisk                   // or in any other system call
	OnNetwork                // itself, or through a library's goroutines
	InCall                   // inside Operation.Do
)

// Outward reports whether the wait is for something beyond the process.
func (w Wait) Outward() bool { return w >= OnDisk }

// onOtherWork reports whether some other goroutine must end the wait. Go does not say which.
func (w Wait) onOtherWork() bool { return w >= OnChannel && w <= OnPool }

// Sight is one look at one piece of work.
type Sight struct {
	Wait  Wait
	What  string // such as "a mutex"; empty for the wait's usual words
	Place string // such as "account.go:88", if that is known
	// Elsewhere is set when an outward wait is seen not to be in a store's call, nor in a driver with a pool.
	Elsewhere bool
	// Rough is set when the goroutine was picked from several that the work may be.
	Rough bool
	// MayWake is set when a timer may end the wait: it is in a select, or what it started runs, sleeps or is.
	MayWake bool
	// HelperInCall is set for a wait on a channel, if a goroutine that belongs to no watched work is in a call to a store.
	HelperInCall bool
	// RanWithin, unless zero, is a time before the look within which it, or what it started, is sure to have woken.
	RanWithin time.Duration
}

var waitWords = [...]string{
	Unseen:       "nothing is known of where it waits",
	Spinning:     "it runs and does not finish",
	Sleeping:     "it sleeps",
	OnChannel:    "it waits on a channel",
	OnLock:       "it waits on a lock",
	OnReply:      "it waits for another actor's reply",
	OnWorker:     "it waits for its dispatcher",
	OnPool:       "it waits for a pooled connection",
	OnSupervisor: "it has panicked, and waits for its supervisor",
	OnDisk:       "it waits on a disk or in another system call",
	OnNetwork:    "it waits on the network",
	InCall:       "it is in a call to a store",
}

// String is a clause such as "it waits on a mutex at account.go:88".
func (s Sight) String() string {
	said := waitWords[s.Wait]
	if s.What != "" {
		said = "it waits on " + s.What
	}
	if s.Place != "" {
		said += " at " + s.Place
	}
	return said
}

// lastingPlace is one by which the same stall can be known again. Work that runs is seen at any line.
func (s Sight) lastingPlace() string {
	if s.Rough || s.Wait == Spinning {
		return ""
	}
	return s.Place
}
