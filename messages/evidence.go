package messages

import "time"

// Evidence is what the goroutines that matter were doing at a stall or a fatal error, or while some work was
// stuck that does not fail liveness.
type Evidence struct {
	At time.Time `json:"at"`
	// Trigger is ReasonSuspected or ReasonStalled for a stall, and ReasonFatal. Otherwise it is the reason of
	// Component, such as ReasonContextStuck, or ReasonNotRunning for a drain that hangs.
	Trigger Reason    `json:"trigger"`
	Stall   StallKind `json:"stall,omitempty"`
	Source  string    `json:"source,omitempty"` // as in [StallClock]; in a component, a context or a route
	Summary string    `json:"summary"`          // one sentence, with the file and line
	Stacks  []Stack   `json:"stacks"`

	// Component is the path of the one whose work is stuck, where that is no stall.
	Component string `json:"component,omitempty"`
	// Line is the first that Summary names, and the one to open. It is nil if no line is known.
	Line *Frame `json:"line,omitempty"`
	// Sure says that Line is known to be part of the trouble. Otherwise Summary says "probably".
	Sure bool `json:"sure,omitempty"`
	// EndedAt is when the work moved on, or was removed. It is zero while the trouble lasts. A drain ends a stall
	// and cures nothing, so it sets none.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// Stack is a call stack that one or more goroutines share.
type Stack struct {
	Goroutines int     `json:"goroutines"`
	Waiting    string  `json:"waiting,omitempty"` // such as "a mutex"
	Frames     []Frame `json:"frames"`            // innermost first
	// Leaked says that Go's garbage collector has proved that nothing can wake them, which only some builds do.
	Leaked bool `json:"leaked,omitempty"`
}

// Frame is one call of a stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}
