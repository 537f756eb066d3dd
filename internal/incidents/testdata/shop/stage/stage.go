// Package stage has what the packages of the shop share. None of its functions waits or calls back, so it is on no
// stack that the runtime judges.
package stage

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
)

// Step runs the chain from some link on. It takes the piece of watched work on whose behalf it runs.
type Step func(Piece)

// Piece is one message, one run of a job or one request.
type Piece struct {
	Ctx      context.Context // never ends
	Progress func()          // tells the runtime that the piece is getting on
}

// Part is one copy of package part. The code behind each method is in that copy.
type Part interface {
	// Work starts the plan's work. For requests it returns the server's address.
	Work(s *Scene, chain Step) (address string)
	// Waiter returns the waiting side of a link.
	Waiter(l *Link) Step
	// Other sets up the side of a link that ends the wait, after it has run the rest of the chain.
	Other(s *Scene, l *Link, rest Step)
	Ending(s *Scene) Step
	Bystander(s *Scene, habit plan.Habit)
	Crowd(goroutines int)
}

// Parts has the copies, each of which adds itself.
var Parts = map[plan.Package]Part{}

// Scene is the state of one incident.
type Scene struct {
	plan.Plan
	Health *actors.NodeHealth
	System *actor.ActorSystem

	WorkLock sync.Mutex // see [plan.Plan.HoldsLock]

	Faulty, Over             atomic.Bool
	Stopped                  atomic.Bool  // no further work is to come
	Entered, Returned, Moves atomic.Int64 // see [plan.Outcome]
	SlowProbe                atomic.Bool  // a server that answers at once has taken over a beat

	underWay sync.Map // the keys are each a *time.Time at which a piece began
}

// Begin notes that a piece of the plan's work is under way, until end is called.
func (s *Scene) Begin() (end func()) {
	began := new(time.Now())
	s.underWay.Store(began, nil)
	return func() { s.underWay.Delete(began) }
}

// StoodFor returns the age of the oldest piece that is under way, or zero.
func (s *Scene) StoodFor() time.Duration {
	var oldest time.Duration
	for began := range s.underWay.Range {
		oldest = max(oldest, time.Since(*began.(*time.Time)))
	}
	return oldest
}

// Link is what the two sides of a link share.
type Link struct {
	plan.Link
	Name string

	Serve  func(*Round) // the other side's part in one round
	Inbox  chan *Round  // of a dispatcher, a worker or a pool
	System *actor.ActorSystem
	Actor  *actor.PID

	Holding atomic.Pointer[Round] // the round in which the other side holds what follows, or is about to
	Mutex   sync.Mutex
	RWMutex sync.RWMutex
	Flights singleflight.Group
	Permits *semaphore.Weighted
	Slots   chan struct{}
}

// Round is one use of a link.
type Round struct {
	Piece
	Held func() // the other side calls it once it holds what the waiter wants

	Once    sync.Once
	Channel chan struct{}
	Cancel  context.CancelFunc
	Group   sync.WaitGroup
	Cond    *sync.Cond
	Done    bool // guarded by Cond
	Reader  *io.PipeReader
	Writer  *io.PipeWriter
}

// Tell sends news to the test.
func Tell(news plan.News) { Check(json.NewEncoder(os.Stdout).Encode(news)) }

// Must ends the shop if it could not be set up.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check ends the shop on an error that no plan calls for.
func Check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
