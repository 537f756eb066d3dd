package part

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

var habits = map[plan.Habit]func(*stage.Scene){
	plan.TickerLoop:    tickerLoop,
	plan.SelectLoop:    selectLoop,
	plan.SleepLoop:     sleepLoop,
	plan.QuietPoll:     func(s *stage.Scene) { poll(url(s, "/hang")) },
	plan.LongPoll:      func(s *stage.Scene) { poll(answeredAfter(s, 2*s.StallTimeout/3)) },
	plan.FreshPolls:    freshPolls,
	plan.Heartbeat:     heartbeat,
	plan.IdleWorkers:   idleWorkers,
	plan.AcceptLoop:    acceptLoop,
	plan.ContendedLock: func(s *stage.Scene) { contend(s, new(sync.Mutex)) },
	plan.HealthyJob:    healthyJob,
	plan.Spinners:      spinners,
}

func (part) Bystander(s *stage.Scene, habit plan.Habit) { go habits[habit](s) }

// Crowd starts goroutines that each wait for a session's next event.
func (part) Crowd(goroutines int) {
	shutdown := make(chan struct{})
	for range goroutines {
		events := make(chan struct{})
		keep(events, shutdown)
		go func() {
			select {
			case <-events:
			case <-shutdown:
			}
		}()
	}
}

var kept sync.Map

// keep holds on to channels, as a service does that may yet send on them. Go could otherwise prove their readers leaked.
func keep(channels ...chan struct{}) {
	for _, channel := range channels {
		kept.Store(channel, nil)
	}
}

func tickerLoop(s *stage.Scene) {
	var lock sync.Mutex
	sweeps := 0
	for range time.Tick(2 * s.Beat()) {
		lock.Lock()
		sweeps++
		lock.Unlock()
	}
}

func selectLoop(s *stage.Scene) {
	ticks, stop := time.Tick(7*s.Beat()), make(chan struct{})
	keep(stop)
	for {
		select {
		case <-ticks:
		case <-stop:
			return
		}
	}
}

func sleepLoop(s *stage.Scene) {
	for {
		time.Sleep(4 * s.Beat())
	}
}

func poll(url string) {
	client := newClient()
	for {
		stage.Check(finish(client.Do(newGet(context.Background(), url))))
	}
}

func freshPolls(s *stage.Scene) {
	client := newClient()
	for {
		go func() {
			stage.Check(finish(client.Do(newGet(context.Background(), answeredAfter(s, s.StallTimeout)))))
		}()
		time.Sleep(s.StallTimeout / 2)
	}
}

func heartbeat(s *stage.Scene) {
	client := newClient()
	for {
		stage.Check(finish(client.Do(newGet(context.Background(), url(s, "/ok")))))
		time.Sleep(5 * s.Beat())
	}
}

func idleWorkers(*stage.Scene) {
	tasks := make(chan struct{})
	keep(tasks)
	for range 4 {
		go func() {
			<-tasks
		}()
	}
}

func acceptLoop(*stage.Scene) {
	listener := stage.Must(net.Listen("tcp", "127.0.0.1:0"))
	for {
		stage.Must(listener.Accept()).Close()
	}
}

// contend keeps a lock taken, by two goroutines in turn.
func contend(s *stage.Scene, lock *sync.Mutex) {
	for range 2 {
		go func() {
			for {
				lock.Lock()
				time.Sleep(s.Beat() / 3)
				lock.Unlock()
			}
		}()
	}
}

var healthyJobs atomic.Int64

func healthyJob(s *stage.Scene) {
	job := stage.Must(s.Health.AddJob(fmt.Sprint("sweep-", name, "-", healthyJobs.Add(1))))
	for range time.Tick(3 * s.Beat()) {
		runJob(job, func(stage.Piece) { time.Sleep(s.Beat()) })
	}
}

func spinners(s *stage.Scene) {
	for s.Entered.Load() == 0 {
		time.Sleep(s.Beat())
	}
	for range 600 {
		go func() {
			for !s.Over.Load() {
				s.Moves.Add(1)
			}
		}()
	}
}
