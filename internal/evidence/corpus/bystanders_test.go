package corpus

import (
	"context"
	"sync"
)

// What the bystanders wait for could still come, so none of them has leaked.
var (
	gate     sync.Mutex
	settings sync.RWMutex
	pending  sync.WaitGroup
	changed  = sync.NewCond(&sync.Mutex{})
	inbox    = make(chan int)
	outbox   = make(chan int)
	chores   = make(chan func())

	running, stopRunning = context.WithCancel(context.Background())
)

var waysToIdle = []func(){
	func() { <-inbox },
	func() {
		select {
		case <-inbox:
		case <-running.Done():
		}
	},
	func() { outbox <- 1 },
	func() { gate.Lock() },
	func() { settings.RLock() },
	func() { settings.Lock() },
	func() { pending.Wait() },
	func() { changed.L.Lock(); changed.Wait() },
	func() { <-running.Done() },
}

// startBystanders parks six goroutines in each way, half of them with a parent that has exited, and a janitor.
func startBystanders() {
	gate.Lock()
	settings.Lock()
	pending.Add(1)
	for _, idle := range waysToIdle {
		for range 3 {
			go idle()
			go func() { go idle() }()
		}
	}
	go func() { (<-chores)() }()
}

// startHelpers parks two more, as an actor does when it starts. They are the work's kin, and have its labels.
func startHelpers() {
	go waysToIdle[0]()
	go waysToIdle[1]()
}
