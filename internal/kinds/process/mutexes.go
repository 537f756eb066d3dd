package process

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// maxQueues bounds the places whose waits are followed at once. The oldest decides the verdict.
const maxQueues = 64

// mutexes finds the goroutines that wait on a mutex and run no watched work. The oldest waiter at each place is a
// piece of work, which the wait graph follows like any other. The cell's mutex guards it.
type mutexes struct {
	stall.Base
	source  *stall.Source
	meter   *stall.Meter // nil unless the process is critical
	timeout time.Duration

	screen screen
	picked []waitgraph.Place // the places that wait for a film
	graph  *waitgraph.Graph  // the latest that was read
	queues []mutexQueue
	pieces []stall.Piece // a buffer that each tick reuses

	stillest mutexQueue      // its Since is Never if there is no queue
	chain    []messages.Link // the chain of the stillest queue, once that queue is stuck
	chainIn  *waitgraph.Graph
}

type mutexQueue struct {
	waitgraph.MutexQueue
	place waitgraph.Place
}

func (q mutexQueue) work() waitgraph.Work {
	return waitgraph.Work{Title: "a goroutine", Goroutine: q.Oldest, Began: q.Since, Since: q.Since}
}

func newMutexes(base stall.Base, settings component.Settings) *mutexes {
	cell, board := base.Cell, base.Board
	m := &mutexes{Base: base, timeout: settings.Options.StallTimeout, screen: screen{filmed: map[waitgraph.Place]filming{}}}
	m.stillest.Since = rules.Never
	m.source = board.NewSource(cell, settings.Options, settings.Waits.Or(component.WritePath))
	m.source.Unlisted = true // adding the process must not change the verdict of any other work
	if settings.Critical {
		m.meter = board.NewMeter(cell, settings.Options, stall.Metered{Kind: messages.StallMutex, Name: settings.Name, Source: m.source, Describe: m.describe})
	} else {
		board.WatchLapses(cell, m.lapse, m.describe)
	}
	board.WantCensuses()
	return m
}

func (m *mutexes) tune(now time.Duration, o rules.Options) {
	m.timeout = o.StallTimeout
	m.source.Tune(o)
	m.meter.Tune(now, o)
}

func (m *mutexes) describe(age string) (string, *evidence.Suspects) {
	return rules.GoroutinesAre(m.stillest.Goroutines, "has", "have") + " been stuck for " + age, m.source.Suspects()
}

func (m *mutexes) lapse(time.Duration) stall.Lapse {
	return stall.Lapse{Reason: messages.ReasonStuck, Since: m.stillest.Since, After: m.timeout}
}

func (m *mutexes) advance(now time.Duration) {
	if graph := m.Board.Graph(); graph != m.graph {
		m.graph = graph
		m.read()
	}
	picked := m.screen.pick(m.Board.History(), m.timeout)
	if picked != nil {
		m.picked = picked
		m.source.Look(now)
	}
	if !m.Node.Life().Armed() {
		m.queues, m.picked = nil, nil
		clear(m.screen.filmed) // or the queues that were dropped would not be filmed again for a long time
	}
	m.track(now)
	m.meter.Track(now)
}

// read drops the queues whose oldest waiter has got through, and adds those that the screen has picked.
func (m *mutexes) read() {
	if m.graph == nil || m.graph.Err != nil || len(m.queues)+len(m.picked) == 0 {
		return
	}
	found := m.graph.MutexQueues()
	m.queues = slices.DeleteFunc(m.queues, func(q mutexQueue) bool { return found[q.place].Goroutines == 0 || found[q.place].Since > q.Since })
	for i, q := range m.queues {
		m.queues[i].MutexQueue = found[q.place]
	}
	for _, place := range m.picked {
		stayed := found[place].Goroutines > 0 && found[place].Since <= m.graph.Began
		if stayed && len(m.queues) < maxQueues && !slices.ContainsFunc(m.queues, func(q mutexQueue) bool { return q.place == place }) {
			m.queues = append(m.queues, mutexQueue{found[place], place})
		}
	}
	m.picked = nil
}

func (m *mutexes) track(now time.Duration) {
	m.pieces = m.pieces[:0]
	for _, q := range m.queues {
		m.pieces = append(m.pieces, stall.Piece{Work: q.work(), Key: uint64(q.place)})
	}
	m.source.Track(now, m.pieces)
	m.stillest.Since = rules.Never
	for i, piece := range m.pieces {
		if piece.Since < m.stillest.Since {
			m.stillest = m.queues[i]
			m.stillest.Since = piece.Since // which is later if the queue was seen to move
		}
	}
	switch {
	case !m.stuck(now):
		m.chain, m.chainIn = nil, nil
	case m.graph != nil && m.graph != m.chainIn:
		m.chain, m.chainIn = m.graph.Ask(m.Board.Question(now, m.timeout)).Follow(m.stillest.work()).Chain, m.graph
	}
}

func (m *mutexes) stuck(now time.Duration) bool {
	return m.stillest.Since != rules.Never && now-m.stillest.Since >= m.timeout
}

// wait returns nil unless some goroutine is stuck.
func (m *mutexes) wait(now time.Duration) *messages.MutexWait {
	if !m.stuck(now) {
		return nil
	}
	return &messages.MutexWait{Line: m.stillest.Line, Goroutines: m.stillest.Goroutines, Chain: m.chain}
}
