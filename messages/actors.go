package messages

// ActorRequests count the requests to some actors. A request is a message whose sender is a future.
type ActorRequests struct {
	Answered   uint64 `json:"answered"`
	Unanswered uint64 `json:"unanswered"` // they timed out
}

// Unanswered describes requests of one type, most of which have had no reply within failureWindow.
type Unanswered struct {
	PID          string  `json:"pid"`               // the actor that was asked last
	Address      string  `json:"address,omitempty"` // of that actor's node, if it is another
	Message      string  `json:"message"`           // the type of the requests
	FailureShare float64 `json:"failureShare"`
}

// Backlog describes the mailbox of an actor that works, and is behind.
type Backlog struct {
	PID    string  `json:"pid"`
	Length int     `json:"length"`
	Trend  Trend   `json:"trend"`
	Wait   Seconds `json:"waitSeconds"` // of a message that arrives now, at the actor's recent pace
}

// DeadLetters describe the messages that were sent to actors which do not exist.
type DeadLetters struct {
	Total uint64 `json:"total"`
	// The rest is set while messages go on arriving for one actor.
	PID     string `json:"pid,omitempty"`
	Message string `json:"message,omitempty"` // the type of the latest
	Recent  int64  `json:"recent,omitempty"`  // for that actor, within failureWindow
}

// UnwatchedActors describe the actors of a watched system that are not watched themselves.
type UnwatchedActors struct {
	Count   int    `json:"count"`
	Earlier int    `json:"earlier"` // how many of them were spawned before the system was watched
	PID     string `json:"pid"`     // one of them: a later one, if there is any
}
