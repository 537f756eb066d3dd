package part

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

var moving = endings{
	plan.NoFault:      func(s *stage.Scene) ending { return func(stage.Piece, bool) { s.Moves.Add(1) } },
	plan.SlowConsumer: slowConsumer,
	plan.SlowServer:   slowServer,
	plan.Export:       export,
	plan.Reports:      reports,
	plan.Paced:        paced,
	plan.BusyMutex:    func(s *stage.Scene) ending { return underBusyMutex(s, func(stage.Piece) {}) },
	plan.BusyStream:   func(s *stage.Scene) ending { return underBusyMutex(s, func(p stage.Piece) { p.Progress() }) },
	plan.Computes:     computes,
}

// batch handles one item while all is well. After the fault it has more items than it can finish during the incident.
func batch(s *stage.Scene, item stage.Step) ending {
	return func(piece stage.Piece, faulty bool) {
		item(piece)
		for faulty {
			s.Moves.Add(1)
			item(piece)
		}
	}
}

func slowConsumer(s *stage.Scene) ending {
	items := make(chan struct{}, 4)
	go func() {
		for range items {
			time.Sleep(s.Beat())
		}
	}()
	return batch(s, func(stage.Piece) {
		items <- struct{}{}
	})
}

// slowServer takes long enough for each piece of work to be suspected, and then answers.
func slowServer(s *stage.Scene) ending {
	client := newClient()
	return func(piece stage.Piece, faulty bool) {
		var wait time.Duration
		if faulty {
			wait = s.StallTimeout / 2
			defer s.Moves.Add(1)
		}
		stage.Check(finish(client.Do(newGet(piece.Ctx, answeredAfter(s, wait)))))
	}
}

func export(s *stage.Scene) ending {
	client := newClient()
	read := stage.Must(s.Health.AddStore("events", probe(s))).Operation("read")
	return batch(s, func(piece stage.Piece) {
		stage.Check(read.Do(piece.Ctx, func(ctx context.Context) error {
			return finish(client.Do(newGet(ctx, answeredAfter(s, s.Beat()/2))))
		}))
		time.Sleep(s.Beat() / 2)
	})
}

func reports(s *stage.Scene) ending {
	return batch(s, func(piece stage.Piece) {
		time.Sleep(s.Beat())
		piece.Progress()
	})
}

func paced(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		ticker := time.NewTicker(s.Beat())
		defer ticker.Stop()
		for range ticker.C {
			if !faulty {
				return
			}
			s.Moves.Add(1)
		}
	}
}

// underBusyMutex takes a mutex for each item, and spends nearly all its time in the queue for that mutex.
func underBusyMutex(s *stage.Scene, item stage.Step) ending {
	var lock sync.Mutex
	contend(s, &lock)
	return batch(s, func(piece stage.Piece) {
		lock.Lock()
		defer lock.Unlock()
		item(piece)
	})
}

func computes(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		var sum [sha256.Size]byte
		for faulty && !s.Over.Load() {
			sum = sha256.Sum256(sum[:])
			s.Moves.Add(1)
		}
	}
}
