package messages

// ActorRequests count the requests to the actors of one kind. A request is a message whose sender is a future.
type ActorRequests struct {
	Answered   uint64 `json:"answered"`
	Unanswered uint64 `json:"unanswered"` // the requests that timed out
}

// Unanswered describes requests of one type, most of which have had no reply within failureWindow.
type Unanswered struct {
	PID          string  `json:"pid"`               // the actor that was asked last
	Address      string  `json:"address,omitempty"` // the address of that actor's node, if the actor is remote
	Message      string  `json:"message"`           // the type of the requests
	FailureShare float64 `json:"failureShare"`
}

// RequestCycle describes actors whose requests time out, because each awaits the next and the last awaits the first.
type RequestCycle struct {
	Chain []Link `json:"chain"`
}

// Backlog describes the mailbox of an actor that is working, but cannot keep up with its messages.
type Backlog struct {
	PID    string  `json:"pid"`
	Length int     `json:"length"`
	Trend  Trend   `json:"trend"`
	Wait   Seconds `json:"waitSeconds"` // how long a new message waits, at the actor's recent pace
}

// DeadLetters describe the messages that were sent to actors which do not exist.
type DeadLetters struct {
	Total uint64 `json:"total"`
	// PID, Message and Recent are set only while messages keep arriving for one actor.
	PID     string `json:"pid,omitempty"`
	Message string `json:"message,omitempty"` // the type of the latest message
	Recent  int64  `json:"recent,omitempty"`  // the number of messages for that actor within failureWindow
}

// UnwatchedActors describe the actors of a watched system that are not watched themselves.
type UnwatchedActors struct {
	Count   int    `json:"count"`
	Earlier int    `json:"earlier"` // how many of the actors were spawned before the system was watched
	PID     string `json:"pid"`     // one of the actors; one that was spawned later is preferred
}
