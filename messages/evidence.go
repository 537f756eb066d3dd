package messages

import "time"

// Evidence shows what the relevant goroutines were doing at a stall or a fatal error. Evidence is also taken of stuck
// work that cannot fail liveness.
type Evidence struct {
	At time.Time `json:"at"`
	// Trigger says why the evidence was taken. It is ReasonSuspected or ReasonStalled for a stall, and ReasonFatal for
	// a fatal error. Otherwise it is the reason that Component shows, such as ReasonContextStuck, or ReasonNotRunning
	// for a drain that hangs.
	Trigger Reason    `json:"trigger"`
	Stall   StallKind `json:"stall,omitempty"`
	Source  string    `json:"source,omitempty"` // the name of the work, as in [StallClock]; or a group of commands, or a route
	Summary string    `json:"summary"`          // one sentence, with the file and line
	Stacks  []Stack   `json:"stacks"`

	// Component is the path of the component whose work is stuck. It is set only if the trouble is not a stall.
	Component string `json:"component,omitempty"`
	// Line is the first line of code that Summary names, and the best one to open. Line is nil if no line is known.
	Line *Frame `json:"line,omitempty"`
	// Sure says that Line is known to be part of the trouble. Otherwise Summary says "probably".
	Sure bool `json:"sure,omitempty"`
	// EndedAt is when the work moved again, or was removed. It is zero while the trouble lasts. A drain stops the stall
	// clocks without curing anything, so a drain does not set EndedAt.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// Stack is a call stack that one or more goroutines share.
type Stack struct {
	Goroutines int     `json:"goroutines"`
	Waiting    string  `json:"waiting,omitempty"` // such as "a mutex"
	Frames     []Frame `json:"frames"`            // innermost first
	// Leaked says that Go's garbage collector has proved that nothing can wake these goroutines. Only builds of Go that
	// have the goroutineleak profile can prove that.
	Leaked bool `json:"leaked,omitempty"`
}

// Frame is one call of a stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}
