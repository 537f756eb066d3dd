package stall

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// lookout builds the one wait graph that all the work of a runtime shares. It runs only while some work wants a look.
type lookout struct {
	graph    atomic.Pointer[waitgraph.Graph]
	trouble  atomic.Pointer[error] // of the latest film
	neededAt atomic.Int64          // when some piece of work was last seen to have lasted

	mu       sync.Mutex // guards the rest
	watching bool
	askers   []component.Cell
	rounds   uint64        // how often the askers have been served
	until    time.Duration // the watch goes on without a break until then
}

// Graph returns the latest wait graph, or nil.
func (b *Board) Graph() *waitgraph.Graph { return b.lookout.graph.Load() }

// StacksError says why the latest attempt to read the stacks failed. It returns nothing if that attempt worked.
func (b *Board) StacksError() string {
	if err := b.lookout.trouble.Load(); err != nil && *err != nil {
		return (*err).Error()
	}
	return ""
}

// SomeWorkLasts reports whether a wait graph may be built soon.
func (b *Board) SomeWorkLasts(now time.Duration) bool {
	neededAt := time.Duration(b.lookout.neededAt.Load())
	return neededAt > 0 && now-neededAt <= 2*b.config.Node.Timeline().Tick
}

// forgetGraph frees the graph once no work has lasted for a while.
func (b *Board) forgetGraph(now time.Duration) {
	if graph := b.Graph(); graph != nil && now-max(graph.At, time.Duration(b.lookout.neededAt.Load())) > b.config.Options().StallTimeout/3 {
		b.lookout.graph.CompareAndSwap(graph, nil)
	}
}

// askForLook has a cell woken when the next graph is ready. The caller passes the result of its previous call as
// askedIn, so that the cell is listed only once for each graph.
func (b *Board) askForLook(now time.Duration, cell component.Cell, askedIn uint64, closely bool) (round uint64) {
	l := &b.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	if closely {
		l.until = now + 2*b.config.Node.Timeline().Tick
	}
	if askedIn != l.rounds+1 {
		l.askers = append(l.askers, cell)
	}
	if !l.watching {
		l.watching = true
		b.config.Capture(b.watch)
	}
	return l.rounds + 1
}

func (b *Board) watch() {
	l, node := &b.lookout, b.config.Node
	session, began := node.Session(), node.Watched()
	var served []component.Cell
	defer func() { // even after a panic, or there would be no further look
		value := recover()
		if value != nil {
			node.Panicked(messages.PathLiveness, value, debug.Stack())
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watching = len(l.askers) > 0 && value == nil && session.Err() == nil
		if l.watching {
			b.config.Capture(b.watch)
		}
	}()
	defer b.tracer.tellStacks()()
	more := func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		served, l.askers, l.rounds = l.askers, nil, l.rounds+1
		return node.Watched() < l.until
	}
	b.config.Stacks.Watch(session, node.Timeline().Tick, more, func(film waitgraph.Film) {
		now := node.Watched()
		graph := b.Graph().Next(began, now, film, b.facts())
		l.graph.Store(graph)
		l.trouble.Store(new(graph.Err))
		began = now
		for _, cell := range served {
			cell.Wake()
		}
	})
}

// GraphOf returns the graph of a film that was taken for evidence. No verdict rests on it.
func (b *Board) GraphOf(film waitgraph.Film) *waitgraph.Graph {
	now := b.config.Node.Watched()
	return b.Graph().Next(now, now, film, b.facts())
}

func (b *Board) facts() waitgraph.Facts {
	facts := waitgraph.Facts{Calls: b.tracer.openCalls(), Refused: map[uint64]bool{}, Holders: map[string]waitgraph.Holders{}, Awaits: b.awaits()}
	for _, source := range b.sources.all() {
		if !source.busy.Load() || source.Unlisted {
			continue
		}
		source.mu.Lock()
		for i := range source.pieces {
			facts.Work = append(facts.Work, source.pieces[i].Work)
		}
		source.mu.Unlock()
	}
	isOwn := evidence.OwnAddresses()
	for _, work := range facts.Work {
		if work.Caller != "" && isOwn(work.Caller) {
			facts.OwnCallers++
		}
	}
	for _, store := range factsOf(b.stores.all()) {
		for _, failed := range store.Errors {
			facts.Refused[failed.Goroutine] = true
		}
	}
	for _, store := range b.stores.all() {
		if holders, known := store.Holders(); known {
			facts.Holders[store.Name()] = holders
		}
	}
	return facts
}

// Question returns what all inquiries into the wait graph have in common.
func (b *Board) Question(now, timeout time.Duration) waitgraph.Question {
	return waitgraph.Question{
		Now: now, Timeout: timeout, Tick: b.config.Node.Timeline().Tick, History: b.History(), Stores: factsOf(b.stores.all()),
	}
}
