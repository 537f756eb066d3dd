// Package plan is what the test tells the shop to act out, and what the shop tells the test in return.
package plan

import "time"

// Plan describes one incident: some work, the chain of waits below it, and how that chain ends.
type Plan struct {
	Work    Sort
	Package Package // of the work
	// HoldsLock has the work hold a mutex all the while, so that other requests queue behind the first.
	HoldsLock bool
	// SetsLabels has the work run under pprof labels of the host's own.
	SetsLabels bool
	// HasHeartbeat has each piece of work start a goroutine that only ticks, until the piece ends.
	HasHeartbeat bool
	Callers      Callers // only for a request

	Links         []Link
	Ending        Ending
	EndingPackage Package
	// HasProbe gives the dependency of BrokenConnection a probe, which passes.
	HasProbe bool

	Bystanders []Bystander
	Crowd      int // further goroutines, all idle

	// MetAtStart has unwatched code meet the fault while the node starts, as a cache does that fills during an outage.
	MetAtStart bool
	// HealthyFor is how long the work succeeds before the fault begins. With zero, its very first piece meets the fault.
	HealthyFor   time.Duration
	StallTimeout time.Duration
	// WatchFor is how much watched time must pass after the fault, with the node live, before the shop ends.
	WatchFor time.Duration

	// NoStacks and ObserveOnly are the node's options. They plant wrong verdicts, to show that the test sees them.
	NoStacks, ObserveOnly bool

	Servers Servers
	Verbose bool // log to stderr, and dump the goroutines at the end
}

// TrialAfter is the node's option of that name.
func (p Plan) TrialAfter() time.Duration { return 2 * p.StallTimeout }

// Beat is the shop's unit of time: the gap between two pieces of work.
func (p Plan) Beat() time.Duration { return p.StallTimeout / 30 }

// Patience is how long a caller that leaves waits first.
func (p Plan) Patience() time.Duration { return p.StallTimeout / 6 }

// Sort is a kind of watched work.
type Sort string

// The kinds of work.
const (
	Unwatched Sort = ""
	Actor     Sort = "actor"
	Job       Sort = "job"
	Request   Sort = "request"
	Loop      Sort = "loop" // only for StopsComing
	// Goroutine is work that nobody wired, in a process that is critical. Only its waits on a mutex can be seen.
	Goroutine Sort = "goroutine"
)

// Callers are the clients of the shop's HTTP server. Each sends one request at a time.
type Callers struct {
	Count   int
	Leave   bool // each gives up on a request that is slow
	Retries int  // how many more requests it then sends
	// QuietStreams are further clients. Each opens an event stream, on which nothing is ever sent.
	QuietStreams int
}

// Package names one of the copies of package part.
type Package string

// The copies. Gateway is in a second module.
const (
	Orders  Package = "orders"
	Stock   Package = "stock"
	Billing Package = "billing"
	Mail    Package = "mail"
	Gateway Package = "gateway"
)

// Packages lists the copies.
var Packages = []Package{Orders, Stock, Billing, Mail, Gateway}

// Link is one goroutine's wait for another. The other goroutine runs the rest of the chain.
type Link struct {
	Wait    Wait
	Package Package // whose code waits
	// OtherPackage is whose code ends the wait. It differs from Package where two packages share a lock or a channel.
	OtherPackage Package
	Start        Start
	Watched      Sort // what the runtime knows the other goroutine as; never a request
}

// Wait is a way in which Go code waits for other code.
type Wait string

// In these waits the other goroutine holds something.
const (
	Mutex        Wait = "mutex"
	ReadLock     Wait = "read lock"
	WriteLock    Wait = "write lock"
	Once         Wait = "sync.Once"
	Singleflight Wait = "singleflight"
	Semaphore    Wait = "semaphore"
	Slot         Wait = "channel as semaphore"
)

// In these waits the other goroutine owes something.
const (
	Send      Wait = "send"
	Receive   Wait = "receive"
	Select    Wait = "select"
	Context   Wait = "context"
	WaitGroup Wait = "WaitGroup"
	Errgroup  Wait = "errgroup"
	Cond      Wait = "sync.Cond"
	PipeRead  Wait = "pipe read"
	PipeWrite Wait = "pipe write"
	Future    Wait = "future"
)

// Start says where the other goroutine of a link comes from.
type Start string

// The starts. The first three make a goroutine for the occasion.
const (
	ByWaiter     Start = "a goroutine that it starts" // the only start for Errgroup
	ByDispatcher Start = "a goroutine that a dispatcher starts"
	ByTimer      Start = "a goroutine that a timer starts"
	Worker       Start = "a long-lived worker"
	Pool         Start = "a pool of workers"
	Mailbox      Start = "an actor" // the only start for Future, and for a link that is watched as an actor
)

// Ending is what the last goroutine of the chain does once the fault has begun.
type Ending string

// These endings are bugs.
const (
	LeakedLock    Ending = "lock never released"
	LockOrder     Ending = "lock-order cycle"
	NestedRead    Ending = "nested read lock"
	CallsBack     Ending = "cycle back to the work" // needs HoldsLock
	NoReader      Ending = "send with no reader"
	NoSender      Ending = "receive with no sender"
	DeadWorker    Ending = "select on a dead worker"
	NeverDone     Ending = "wait group never done"
	LostSignal    Ending = "lost signal"
	LeakedPermits Ending = "permits never returned"
	UnclosedPipe  Ending = "pipe never closed"
	DeadEngine    Ending = "embedded store deadlocks"
	LeakedRows    Ending = "rows never closed"
)

// StopsComing is the ending in which nothing waits. The channel of a loop is closed, or the scheduler of a job dies.
const StopsComing Ending = "work stops coming"

// In these endings each piece of work still finishes.
const (
	UnreadPartition  Ending = "a partition is no longer read"                // of a critical subscription
	BrokenConnection Ending = "condition says that its connection is broken" // the condition is critical
)

// These endings look like an outage: each call to a store times out, and is retried.
const (
	EmptyPool        Ending = "own pool has lost its connections"
	SilentConnection Ending = "gRPC connection dies silently"
)

// These endings are outside the process.
const (
	HungHTTP           Ending = "hung HTTP server"
	HungSocket         Ending = "hung TCP server"
	HungChild          Ending = "child reads a socket"
	HungDependency     Ending = "hung dependency"
	EmptyStream        Ending = "empty JetStream"
	Unavailable        Ending = "503, with back-off"
	Refused            Ending = "refused, with back-off"
	RefusingDependency Ending = "refusing dependency"
	StoreAway          Ending = "store away"
	ParkedInDriver     Ending = "store away, behind its driver's lock"
)

// These endings move.
const (
	NoFault      Ending = "no fault"
	SlowConsumer Ending = "slow consumer"
	SlowServer   Ending = "slow server"
	Export       Ending = "store calls succeed"
	Reports      Ending = "reports progress"
	Paced        Ending = "paced by a ticker"
	BusyMutex    Ending = "busy mutex"
	BusyStream   Ending = "writes under a busy mutex"
	Computes     Ending = "computes"
)

// Bystander is healthy code that runs beside the chain, and has nothing to do with it.
type Bystander struct {
	Habit   Habit
	Package Package
}

// Habit is what a bystander does.
type Habit string

// The habits.
const (
	TickerLoop    Habit = "ticker loop"
	SelectLoop    Habit = "select loop"
	SleepLoop     Habit = "sleep loop"
	QuietPoll     Habit = "long poll that is never answered"
	LongPoll      Habit = "long poll"
	FreshPolls    Habit = "long polls on new goroutines"
	Heartbeat     Habit = "heartbeat to a server"
	IdleWorkers   Habit = "idle workers"
	AcceptLoop    Habit = "accept loop"
	ContendedLock Habit = "busy lock"
	HealthyJob    Habit = "healthy job"
	Spinners      Habit = "600 goroutines that spin" // from the fault on
)

// Servers are the addresses of what lies outside the shop's process.
type Servers struct {
	// HTTP answers /ok at once, /after?wait=1s after that time, /unavailable with 503, and /hang never.
	HTTP     string
	Refusing string // nothing listens here
	NATS     string // only for EmptyStream
	// GRPC answers every method with an empty message. Middlebox leads there too, but goes silent on the connections
	// that are open when the fault is met. Both are only for SilentConnection.
	GRPC, Middlebox string
}
