package waitgraph

import (
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

// In these cases the node was healthy for ten minutes. The work stopped then, and has been filmed twice since.
const (
	timeout = 3 * time.Minute
	stopped = 10 * time.Minute
	first   = stopped + 30*time.Second
	second  = stopped + time.Minute
)

var seed = maphash.MakeSeed()

// at makes the stack of a goroutine that waits in the first of some functions, such as "bank.deposit".
func at(wait Wait, functions ...string) *Stack {
	s := &Stack{Wait: wait, Locked: wait == OnLock, Functions: functions, HostCode: true, Place: Place(maphash.String(seed, fmt.Sprint(functions, wait)))}
	for _, function := range functions {
		name, _, _ := strings.Cut(function, ".")
		s.Frames, s.Runs = append(s.Frames, messages.Frame{Function: function, File: function + ".go", Line: 1}), append(s.Runs, name)
	}
	s.Line, s.Shares = s.Frames[0], s.Runs[:1]
	return s
}

func with(s *Stack, change func(*Stack)) *Stack {
	change(s)
	return s
}

// incident is a piece of work on goroutine 1, and its surroundings.
type incident struct {
	sort   Sort
	work   Goroutine
	others []Goroutine // get the ids from 2 on
	late   []Goroutine // were started between the films
	left   []Goroutine // exited between the films

	usual    []*Stack // in every census
	often    []*Stack // in three censuses of four
	soon     []*Stack // in all but the first three censuses
	lately   []*Stack // only in the last four censuses
	wedged   bool     // for most of the history some other work was stuck, and the usual places were empty
	caught   []*Stack // in one more census, which was taken as the work began; all the others found the work waiting
	firstRun bool     // the source has never finished a piece
	censuses int      // if set, the node is so young that it has taken only this many
	pieces   []Work
	stores   []*Store
	calls    map[uint64]string
	film     Film

	want messages.Finding
	fact string
}

func (in incident) follow() Finding {
	inquiry, work := in.ask()
	return inquiry.Follow(work)
}

func (in incident) ask() (*Inquiry, Work) {
	var history History
	for i := range 20 {
		census := Census{At: time.Duration(i+1) * stopped / 21, Counts: map[Place]int{}}
		for _, stack := range in.usual {
			census.Counts[stack.Place]++
		}
		for _, stack := range in.often {
			census.Counts[stack.Place] += min(i%4, 1)
		}
		for _, stack := range in.soon {
			census.Counts[stack.Place] += min(i/3, 1)
		}
		for _, stack := range in.lately {
			census.Counts[stack.Place] += i / 16
		}
		if in.caught != nil {
			census.Counts[in.work.Stack.Place]++
		}
		if in.wedged && i > 3 && i < 18 {
			census.Counts, census.TroubleSince = nil, 5*stopped/21
		}
		history = history.With(census)
	}
	if in.censuses > 0 {
		history = history[len(history)-in.censuses:]
	}
	for _, stack := range in.caught {
		history = history.With(Census{At: stopped, Counts: map[Place]int{stack.Place: 1}})
	}
	work := Work{Title: "the work", Sort: in.sort, Goroutine: 1, Began: stopped, Since: stopped}
	number := func(from uint64, goroutines ...Goroutine) (numbered []Goroutine) {
		for i, g := range goroutines {
			g.ID = from + uint64(i)
			if g.Stack != nil {
				numbered = append(numbered, g)
			}
		}
		return numbered
	}
	facts, all := Facts{Work: append(in.pieces, work), Calls: in.calls}, append([]Goroutine{in.work}, in.others...)
	var graph *Graph
	graph = graph.Next(first, first+time.Second, Film{Goroutines: append(number(1, all...), number(100, in.left...)...)}, facts)
	in.film.Goroutines = append(number(1, all...), number(200, in.late...)...)
	graph = graph.Next(second-time.Second, second, in.film, facts)

	question := Question{Now: second, Timeout: timeout, Tick: time.Second, Finished: stopped, History: history, Stores: in.stores, Declared: []string{"stores/events"}}
	if in.firstRun {
		question.Finished = 0
	}
	return graph.Ask(question), work
}

func TestWhereTheChainEndsDecides(t *testing.T) {
	const moving, outside, unclear, inside = messages.FindingMoving, messages.FindingOutside, messages.FindingUnclear, messages.FindingInside
	var (
		onLock    = Goroutine{Stack: at(OnLock, "bank.deposit")}
		onSend    = Goroutine{Stack: at(OnSend, "bank.submit")}
		joining   = Goroutine{Stack: at(OnReceive, "bank.export")}
		hung      = Goroutine{Stack: at(OnNetwork, "bank.refresh")}
		longPoll  = Goroutine{Stack: at(OnNetwork, "bank.watch")}
		ticking   = Goroutine{Stack: at(OnReceive, "bank.sweep"), Woke: true}
		inCall    = Goroutine{Stack: with(at(OnNetwork, "bank.save"), func(s *Stack) { s.InCall = true })}
		retrying  = Goroutine{Stack: at(Sleeping, "bank.refresh"), Woke: true, Networked: true, Connected: true, Visited: []*Stack{hung.Stack}}
		mailLoop  = Goroutine{Stack: at(OnSelect, "mail.send"), Woke: true, Timed: true, Networked: true, Connected: true}
		mailSweep = Goroutine{Stack: at(OnSelect, "mail.sweep"), Woke: true, Timed: true}
		child     = func(g Goroutine, wait Wait) Goroutine {
			g.Stack = at(wait, "other.step", "bank.export.func1")
			return g
		}
		locking = func(g Goroutine, locking Locking) Goroutine {
			g.Stack = with(new(*g.Stack), func(s *Stack) { s.Locking = locking })
			return g
		}
		job    = []Work{{Title: "a run of the job sync", Sort: Job, Goroutine: 2, Began: stopped - time.Second, Since: stopped - time.Second}}
		events = func(change func(*Store)) []*Store {
			store := &Store{Name: "events", Path: "stores/events", UnderWay: []time.Duration{stopped}}
			change(store)
			return []*Store{store}
		}
		refuses = func(goroutine uint64) []*Store {
			return events(func(s *Store) {
				s.UnderWay, s.Errors = nil, []CallError{{Goroutine: goroutine, At: first, Operation: "append"}}
			})
		}
		confirms = func(kind messages.Finding) []*Store {
			return events(func(s *Store) { s.Server = ServerWait{kind, "it waits"} })
		}
		calledBy = func(goroutine uint64) map[uint64]string { return map[uint64]string{goroutine: "stores/events"} }
	)
	for name, in := range map[string]incident{
		"a lock that nobody releases":               {work: onLock, want: inside, fact: "it waits on a lock at bank.deposit.go:1"},
		"a send with no reader":                     {work: onSend, want: inside},
		"a wait group that is never done, in a job": {sort: Job, work: joining, want: inside},
		"a cycle of locks": {
			work: Goroutine{Stack: at(OnLock, "bank.(*Book).Debit")}, others: []Goroutine{{Stack: at(OnLock, "bank.(*Book).Credit")}},
			want: inside, fact: "probably for a goroutine that waits on a lock at bank.(*Book).Credit.go:1",
		},
		"a deadlock beside a long poll and a ticker loop": {
			work: onLock, others: []Goroutine{longPoll, ticking}, usual: []*Stack{longPoll.Stack, ticking.Stack}, want: inside,
		},
		"a first run deadlocks beside a ticker loop": {firstRun: true, work: onLock, others: []Goroutine{ticking}, usual: []*Stack{ticking.Stack}, want: inside},
		"a first run deadlocks beside a long poll that takes no lock": {
			firstRun: true, work: locking(onLock, LocksItself), others: []Goroutine{locking(longPoll, NeverLocks)}, usual: []*Stack{longPoll.Stack}, want: inside,
		},
		"a deadlock beside a ticker loop that an earlier incident had held up": {
			wedged: true, work: onLock, others: []Goroutine{ticking}, usual: []*Stack{ticking.Stack}, want: inside,
		},
		"a young node deadlocks beside another package's ticker loop": {
			censuses: 3, work: onSend, others: []Goroutine{{Stack: at(OnReceive, "mail.sweep"), Woke: true, Timed: true}}, usual: []*Stack{at(OnReceive, "mail.sweep")}, want: inside,
		},
		"a young node deadlocks beside a loop that started late": {
			censuses: 3, work: onSend, others: []Goroutine{mailSweep}, often: []*Stack{mailSweep.Stack}, want: inside,
		},
		"a deadlock beside another package's loop that was started lately": {
			work: onSend, others: []Goroutine{mailSweep}, lately: []*Stack{mailSweep.Stack}, want: inside,
		},
		"a deadlock beside another package's new consumer": {
			work: onSend, others: []Goroutine{{Stack: at(OnSelect, "mail.consume"), Woke: true, Exchanged: true, Networked: true}}, want: inside,
		},
		"a deadlock whose callers time out and ask again": {
			work: onSend, often: []*Stack{at(OnSelect, "api.ask", "mail.send")}, censuses: 3, want: inside, others: []Goroutine{
				{Stack: at(OnSelect, "api.ask", "web.serve")}, {Stack: at(OnSelect, "api.ask", "mail.send"), Woke: true, Timed: true, Networked: true},
			},
		},
		"a deadlock before a call began":          {work: onLock, late: []Goroutine{hung}, want: inside},
		"a deadlock beside a call that has ended": {work: onLock, left: []Goroutine{hung}, want: inside},
		"a deadlock on a type's lock, while another package's call hangs": {
			work: Goroutine{Stack: at(OnLock, "bank.(*Book).Debit")}, others: []Goroutine{{Stack: at(OnNetwork, "mail.send")}}, want: inside,
		},
		"a deadlock while the main goroutine sleeps": {
			work: onLock, others: []Goroutine{{Stack: with(at(Sleeping, "bank.main"), func(s *Stack) { s.Main = true })}}, want: inside,
		},
		"a deadlock while a store refuses a stranger": {work: onLock, stores: refuses(77), want: inside},
		"a message that spins with a core to itself":  {work: Goroutine{Stack: at(Running, "bank.loop"), Ran: time.Second}, want: inside},
		"a store that waits for the node":             {work: inCall, calls: calledBy(1), stores: confirms(inside), want: inside, fact: `"events" confirms`},

		"the holder hangs on the network": {
			work: onLock, others: []Goroutine{hung}, want: unclear, fact: "probably for a goroutine that waits on the network at bank.refresh.go:1",
		},
		"the holder retries a server":              {sort: Job, work: onLock, others: []Goroutine{retrying}, want: unclear, fact: "keeps retrying"},
		"the holder has hung since before any run": {firstRun: true, work: onLock, others: []Goroutine{hung}, usual: []*Stack{hung.Stack}, want: unclear},
		"the holder has hung since before any run, and the lock is taken through an interface": {
			firstRun: true, work: locking(onLock, NeverLocks), others: []Goroutine{locking(hung, NeverLocks)}, usual: []*Stack{hung.Stack}, want: unclear,
		},
		"a holder whose code hides the lock has been in a store's call since before any run": {
			firstRun: true, work: locking(onLock, LocksItself), others: []Goroutine{locking(inCall, NeverLocks)}, usual: []*Stack{inCall.Stack}, want: unclear,
		},
		"a holder whose code hides the lock hung soon after the start": {
			firstRun: true, work: locking(onLock, LocksItself), others: []Goroutine{locking(hung, NeverLocks)}, soon: []*Stack{hung.Stack}, want: unclear,
		},
		"a holder whose code hides the lock hangs where it often was": {
			work: locking(onLock, LocksItself), others: []Goroutine{locking(hung, NeverLocks)}, often: []*Stack{hung.Stack}, want: unclear,
		},
		"one more goroutine than usual is in a call": {
			work: onLock, others: []Goroutine{hung, hung}, usual: []*Stack{hung.Stack}, want: unclear,
		},
		"a worker hangs where it often was": {work: onSend, others: []Goroutine{hung}, often: []*Stack{hung.Stack}, want: unclear},
		"a worker hangs where it always was while the work waited for it": {
			work: onSend, others: []Goroutine{hung}, usual: []*Stack{hung.Stack, onSend.Stack}, want: unclear,
		},
		"a worker in another package hangs":                    {work: onSend, others: []Goroutine{{Stack: at(OnNetwork, "mail.send")}}, want: unclear},
		"a worker in another package retries, in a young node": {censuses: 3, work: onSend, others: []Goroutine{mailLoop}, want: unclear, fact: "keeps retrying"},
		"a worker in another package hangs, before any census": {
			censuses: 1, firstRun: true, work: onSend, others: []Goroutine{{Stack: at(OnNetwork, "mail.send")}}, want: unclear,
		},
		"a worker in another package has retried while its queue filled": {
			work: onSend, others: []Goroutine{mailLoop}, lately: []*Stack{mailLoop.Stack}, want: unclear,
		},
		"a worker in another package awaits one batch of children after another": {
			work: onSend, others: []Goroutine{{Stack: at(OnReceive, "mail.batch"), Woke: true, Exchanged: true}},
			late: []Goroutine{{Stack: at(OnNetwork, "mail.one"), Parent: 2}}, want: unclear,
		},
		"a job waits for a deadlocked holder, whose heartbeat goes on": {
			sort: Job, work: onLock, want: unclear, others: []Goroutine{
				{Stack: at(OnSend, "bank.refresh")}, {Stack: at(OnSelect, "bank.refresh.func1"), Parent: 2, Woke: true, Timed: true},
			},
		},
		"a request deadlocks beside a loop that an earlier request on its connection started": {
			sort: Request, work: onSend, want: unclear, lately: []*Stack{ticking.Stack},
			others: []Goroutine{{Stack: ticking.Stack, Parent: 1, Woke: true, Succeeded: true}},
		},
		"a job on the main goroutine deadlocks before any census, beside a loop that main started": {
			censuses: 1, firstRun: true, sort: Job, want: unclear,
			work:   Goroutine{Stack: with(at(OnReceive, "bank.export"), func(s *Stack) { s.OnMain = true })},
			others: []Goroutine{{Stack: at(OnSend, "bank.feed"), Parent: 1, Woke: true, Exchanged: true}},
		},
		"the chain crosses two packages": {
			work: onLock, others: []Goroutine{{Stack: at(OnSend, "mail.queue", "bank.notify")}, {Stack: at(OnDisk, "mail.spool")}},
			want: unclear, fact: "mail.spool.go:1",
		},
		"a child hangs":    {sort: Job, work: joining, others: []Goroutine{child(hung, OnNetwork)}, want: unclear, fact: ", for a goroutine that"},
		"a message sleeps": {work: Goroutine{Stack: at(Sleeping, "bank.retry")}, want: unclear},
		"a request is on a lock, and a stranger has begun to poll": {sort: Request, work: onLock, others: []Goroutine{ticking}, want: unclear},

		"a message only wakes":           {work: ticking, want: unclear, fact: "keeps waking"},
		"a job may be paused on a timer": {sort: Job, work: Goroutine{Stack: at(OnSelect, "bank.export")}, want: unclear},
		"a job is refused its connections": {
			sort: Job, work: Goroutine{Stack: retrying.Stack, Woke: true, Networked: true}, want: unclear, fact: "keeps retrying",
		},
		"a heartbeat goes on beside a child that is stuck": {
			sort: Job, work: joining, others: []Goroutine{child(ticking, OnSelect), child(onSend, OnSend)}, want: unclear,
		},
		"a job's heartbeat goes on while it waits on a lock": {
			sort: Job, work: Goroutine{Stack: at(OnLock, "bank.export")}, others: []Goroutine{child(ticking, OnSelect)}, want: unclear,
		},
		"a call does not return":         {work: inCall, calls: calledBy(1), stores: events(func(*Store) {}), want: unclear, fact: `a call to "events"`},
		"a wait is not understood":       {work: Goroutine{Stack: at(NotUnderstood, "bank.deposit")}, want: unclear},
		"the stacks cannot be read":      {work: onLock, film: Film{Err: errors.New("no trace")}, want: unclear, fact: "no trace"},
		"a wake-up may have been missed": {work: joining, film: Film{Gap: true}, want: unclear},

		"the holder calls a store that fails": {
			work: onLock, others: []Goroutine{inCall}, pieces: job, calls: calledBy(2), stores: events(func(s *Store) { s.Failing = true }),
			want: outside, fact: `a run of the job sync that waits for "events"`,
		},
		"the holder is refused":        {work: onLock, others: []Goroutine{retrying}, stores: refuses(2), want: outside, fact: `"events" is refusing "append"`},
		"the store confirms the wait":  {work: inCall, calls: calledBy(1), stores: confirms(outside), want: outside},
		"the call was one of a flood":  {work: inCall, stores: confirms(outside), want: outside},
		"unseen work may be retrying":  {stores: refuses(0), want: outside},
		"unseen work has nothing else": {want: messages.FindingUnknown},

		"a message's calls succeed":                 {work: Goroutine{Stack: inCall.Stack, Succeeded: true}, want: moving},
		"a ticker paces a job":                      {sort: Job, work: ticking, want: moving},
		"a job computes":                            {sort: Job, work: Goroutine{Stack: at(Running, "bank.digest"), Ran: time.Second}, want: moving},
		"a job's child wakes":                       {sort: Job, work: joining, others: []Goroutine{child(ticking, OnSelect)}, want: moving},
		"a request takes a busy lock for each item": {sort: Request, work: Goroutine{Stack: onLock.Stack, Woke: true}, want: moving},
		"a request computes without a core":         {sort: Request, work: Goroutine{Stack: at(Running, "bank.render"), Ran: 1, Queued: time.Second}, want: moving},
		"the queue on a lock moves":                 {work: onLock, left: []Goroutine{onLock}, want: moving},
		"the holder is a job that moves":            {work: onLock, others: []Goroutine{ticking}, pieces: job, want: moving},
		"the holder is a job that moves, and a census caught its start": {
			work: onLock, others: []Goroutine{ticking}, pieces: job, caught: []*Stack{ticking.Stack}, want: moving,
		},
		"a job in another package moves, and began for an older request in the same queue": {
			sort: Request, work: onSend, others: []Goroutine{{Stack: at(OnNetwork, "mail.send"), Woke: true, Succeeded: true}, onSend}, want: moving,
			pieces: []Work{
				{Title: "a run of the job mail", Sort: Job, Goroutine: 2, Began: stopped - 10*time.Second, Since: first},
				{Title: "the work", Sort: Request, Goroutine: 3, Began: stopped - 10*time.Second, Since: stopped - 10*time.Second},
			},
		},
		"a job in another package moves, in a young node": {
			censuses: 3, work: onSend, others: []Goroutine{{Stack: at(OnNetwork, "mail.send"), Woke: true, Succeeded: true}}, pieces: job, want: moving,
		},
		"a young node's message awaits a grandchild whose calls succeed": {
			censuses: 3, work: joining, want: moving, others: []Goroutine{
				{Stack: at(OnLock, "bank.step", "bank.export.func1"), Parent: 1},
				{Stack: at(OnNetwork, "bank.save"), Parent: 2, Woke: true, Succeeded: true},
			},
		},
		"a request's child is busy, before any census": {
			censuses: 1, firstRun: true, sort: Request, work: joining, want: moving,
			others: []Goroutine{{Stack: at(OnSend, "bank.feed"), Parent: 1, Woke: true, Exchanged: true}},
		},
		"the first request of all holds the lock, and has moved ever since": {
			firstRun: true, sort: Request, work: onLock, want: moving, usual: []*Stack{at(OnSend, "bank.feed", "bank.deposit")},
			others: []Goroutine{{Stack: at(OnSend, "bank.feed", "bank.deposit"), Woke: true, Exchanged: true}},
			pieces: []Work{{Title: "the work", Sort: Request, Goroutine: 2, Began: time.Second, Since: first}},
		},
		"a job in another package is paced by a ticker": {sort: Job, work: onSend, others: []Goroutine{mailSweep}, pieces: job, want: moving},
		"a request queues behind the first, whose child is busy, before any census": {
			censuses: 1, firstRun: true, sort: Request, work: joining, want: moving,
			others: []Goroutine{joining, {Stack: at(OnSend, "bank.feed"), Parent: 2, Woke: true, Exchanged: true}},
		},
		"a job's child is blocked behind another job, which a ticker paces": {
			sort: Job, work: joining, others: []Goroutine{ticking, child(onSend, OnSend)}, pieces: job, want: moving,
		},
		"the holder is a job whose child a ticker paces, in the package of the lock": {
			sort: Job, work: onLock, pieces: []Work{{Title: "a run of the job sync", Sort: Job, Goroutine: 3, Began: stopped, Since: stopped}}, want: moving,
			others: []Goroutine{{Stack: ticking.Stack, Parent: 3, Woke: true, Timed: true}, joining},
		},
		"the holder's calls succeed": {work: onLock, others: []Goroutine{{Stack: inCall.Stack, Woke: true, Succeeded: true}}, want: moving},
	} {
		t.Run(name, func(t *testing.T) {
			found := in.follow()
			assert.Equal(t, in.want, found.Kind, found.Fact)
			assert.Contains(t, found.Fact, in.fact)
		})
	}
}

func TestNoCrowdHidesTheHolderOfALock(t *testing.T) {
	onLock, hung := Goroutine{Stack: at(OnLock, "bank.deposit")}, Goroutine{Stack: at(OnNetwork, "bank.refresh")}
	jobs, strangers := incident{work: onLock}, incident{work: onLock}
	for i := range maxSteps + 1 {
		jobs.others = append(jobs.others, onLock)
		jobs.pieces = append(jobs.pieces, Work{Title: fmt.Sprint("job ", i), Sort: Job, Goroutine: uint64(i + 2), Began: stopped, Since: stopped})
		strangers.others = append(strangers.others, Goroutine{Stack: at(OnSend, fmt.Sprint("bank.send", i))})
	}
	assert.Equal(t, messages.FindingInside, jobs.follow().Kind)
	jobs.others, strangers.others = append(jobs.others, hung), append(strangers.others, hung)
	assert.Contains(t, jobs.follow().Fact, "waits on the network")
	assert.Equal(t, messages.FindingUnclear, strangers.follow().Kind, "a walk that is cut short proves nothing")
}

func TestAStoreIsClearedOnlyByAWaitThatStaysInTheProcess(t *testing.T) {
	onLock, onChannel := Goroutine{Stack: at(OnLock, "db.get")}, Goroutine{Stack: at(OnSelect, "db.take")}
	dialling := Goroutine{Stack: at(OnNetwork, "db.connect")}
	for name, in := range map[string]incident{
		"a probe on a lock that nobody releases":  {sort: Probes, work: onLock, want: messages.FindingInside},
		"a probe on the lock of a driver's dial":  {sort: Probes, work: onLock, others: []Goroutine{dialling}, want: messages.FindingOutside},
		"a probe on a channel, as for its reply":  {sort: Probes, work: onChannel, want: messages.FindingOutside},
		"a probe on the network":                  {sort: Probes, work: dialling, want: messages.FindingOutside},
		"calls that time out at an empty pool":    {sort: Calls, work: onChannel, want: messages.FindingUnclear},
		"calls at a pool that opens a connection": {sort: Calls, work: onChannel, others: []Goroutine{dialling}, want: messages.FindingOutside},
	} {
		inquiry, work := in.ask()
		work.Store = "stores/events"
		found, seen := inquiry.Blame(work)
		assert.True(t, seen, name)
		assert.Equal(t, in.want, found.Kind, name)
	}
}

func TestTheChainNamesEachLink(t *testing.T) {
	waiter, holder := at(OnLock, "bank.deposit"), at(OnNetwork, "bank.refresh")
	found := incident{work: Goroutine{Stack: waiter}, others: []Goroutine{{Stack: holder}}}.follow()
	assert.Equal(t, []messages.Link{
		{Who: "the work", Doing: "waits on a lock", Wait: messages.WaitLock, Line: &waiter.Line, Sure: true},
		{Who: "a goroutine", Doing: "waits on the network", Wait: messages.WaitNetwork, Line: &holder.Line},
	}, found.Chain)
	assert.Equal(t, "bank.deposit.go:1", found.Place)
}

func TestAHistoryStaysBoundedAndCoversTheWholeLife(t *testing.T) {
	var history History
	for minute := range 10_000 {
		history = history.With(Census{At: time.Duration(minute) * time.Minute})
	}
	require.Len(t, history, maxCensuses)
	assert.Zero(t, history[0].At)
	assert.Equal(t, 9996*time.Minute, history[maxCensuses-keptNewest].At)
	for i := range history[1:] {
		assert.Less(t, history[i+1].At-history[i].At, 1000*time.Minute)
	}
}

func TestAWaiterThatHasWokenMayHaveWokenAgainBetweenTwoFilms(t *testing.T) {
	work := Work{Title: "the work", Goroutine: 1, Began: stopped, Since: first}
	waiter, holder := Goroutine{ID: 1, Stack: at(OnLock, "bank.deposit")}, Goroutine{ID: 2, Stack: at(OnNetwork, "bank.refresh")}
	for woke, want := range map[bool]messages.Finding{true: messages.FindingUnclear, false: messages.FindingInside} {
		earlier := waiter
		earlier.Woke = woke
		var graph *Graph
		graph = graph.Next(first-time.Second, first, Film{Goroutines: []Goroutine{earlier}}, Facts{Work: []Work{work}})
		graph = graph.Next(second-time.Second, second, Film{Goroutines: []Goroutine{waiter, holder}}, Facts{Work: []Work{work}})
		assert.Equal(t, want, graph.Ask(Question{Now: second, Timeout: timeout, Tick: time.Second}).Follow(work).Kind)
	}
}
