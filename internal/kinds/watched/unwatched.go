package watched

import (
	"cmp"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// actorsPerSearch bounds one step of the search, so that its cost does not grow with the system.
	actorsPerSearch = 10_000
	// One step of the search takes most of a millisecond even in an empty registry, so steps are some ticks apart.
	ticksPerSearch          = 5
	simulatedTicksPerSearch = 60
	leastSearchGap          = 250 * time.Millisecond
)

// unwatchedSearch goes round the system's registry, and counts the actors that no hook has seen.
type unwatchedSearch struct {
	running atomic.Bool
	result  atomic.Pointer[messages.UnwatchedActors] // the result of the latest full round
	nextAt  time.Duration                            // under the cell's mutex

	// These belong to the step that is running.
	earlier map[uint64]bool // the hashes of the ids from before the watch
	bucket  int
	found   messages.UnwatchedActors
	// The least id of each sort stands for the others, since the registry has no order.
	earlierID, laterID string
}

var idSeed = maphash.MakeSeed()

func (u *unwatchedSearch) noteEarlier(system *actor.ActorSystem) {
	u.earlier = map[uint64]bool{}
	for bucket := range protoactor.Buckets(system) {
		protoactor.EachActor(system, bucket, func(id string, _ actor.Mailbox) { u.earlier[maphash.String(idSeed, id)] = true })
	}
}

// searchUnwatched starts a step if one is due, and returns the latest result.
func (s *System) searchUnwatched(now time.Duration) messages.UnwatchedActors {
	u := &s.search
	if now >= u.nextAt && !u.running.Load() {
		u.running.Store(true)
		ticks := ticksPerSearch
		if s.Node.Simulated() {
			ticks = simulatedTicksPerSearch
		}
		u.nextAt = now + max(time.Duration(ticks)*s.Node.Timeline().Tick, leastSearchGap)
		s.Cell.Go("the search for unwatched actors", func() {
			defer u.running.Store(false)
			s.searchStep()
		})
	}
	return *cmp.Or(u.result.Load(), &messages.UnwatchedActors{})
}

func (s *System) searchStep() {
	u := &s.search
	var unwatched []string
	for visited := 0; visited < actorsPerSearch && u.bucket < protoactor.Buckets(s.system); u.bucket++ {
		protoactor.EachActor(s.system, u.bucket, func(id string, mailbox actor.Mailbox) {
			visited++
			if _, watched := mailbox.(*watchedMailbox); !watched {
				unwatched = append(unwatched, id)
			}
		})
	}
	for _, id := range unwatched {
		if !protoactor.OwnsID(s.system, id) {
			u.count(id)
		}
	}
	if u.bucket == protoactor.Buckets(s.system) {
		u.found.PID = shown(s.Node, cmp.Or(u.laterID, u.earlierID))
		u.result.Store(new(u.found))
		u.bucket, u.found, u.earlierID, u.laterID = 0, messages.UnwatchedActors{}, "", ""
	}
}

func (u *unwatchedSearch) count(id string) {
	u.found.Count++
	least := &u.laterID
	if u.earlier[maphash.String(idSeed, id)] {
		u.found.Earlier++
		least = &u.earlierID
	}
	*least = min(cmp.Or(*least, id), id)
}
