package stall

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Piece is one piece of work that is under way, such as a message or a run.
type Piece struct {
	waitgraph.Work
	// Key tells the piece from the others of its source, from one tick to the next.
	Key uint64
}

// Source puts the pieces of one source of work into the wait graph, and notices those that move although they
// have reported nothing. Work has a source whether or not it is critical. It implements [component.Clock].
type Source struct {
	// Waits returns the stores that the work is declared to wait on. It runs under the cell's mutex, except for a pool.
	Waits func() []component.Waits
	// Unlisted keeps the pieces out of the graph's list of watched work. Other work then takes their goroutines for
	// ordinary ones. It is set before the cell is enrolled.
	Unlisted bool

	board *Board
	cell  component.Cell
	busy  atomic.Bool

	mu     sync.Mutex // guards the writing of pieces, which the lookout reads
	pieces []Piece    // the stillest first

	// Under the cell's mutex.
	Finished     time.Duration // when a piece last ended well; the component sets it
	timeout      time.Duration
	marks        map[uint64]*mark
	passes       uint64
	followed     *waitgraph.Graph // the latest graph in which the pieces were followed
	askedIn      uint64           // the lookout's round
	needsNoLook  bool             // a failed probe holds the work
	overloadedAt time.Duration
	behind       string // the latest finding of a piece that has long awaited an actor which is behind
	behindKey    uint64
}

// mark is what the source remembers of a piece that has lasted.
type mark struct {
	movedAt time.Duration // as far as the wait graph has shown
	calls   *caller       // nil if the piece's goroutine is not known
	pass    uint64
}

// NewSource adds a source of work to a cell. The cell's RemoveClock undoes that.
func (b *Board) NewSource(cell component.Cell, options rules.Options, waits component.Waits) *Source {
	s := &Source{board: b, cell: cell, Waits: func() []component.Waits { return []component.Waits{waits} }}
	s.Tune(options)
	cell.AddClock(s)
	return s
}

// Tune takes new options. It may be called on nil.
func (s *Source) Tune(options rules.Options) {
	if s != nil {
		s.timeout = options.StallTimeout
		s.board.census.serve(s.timeout)
	}
}

// Running implements [component.Clock].
func (s *Source) Running() bool { return s.busy.Load() }

// Start implements [component.Clock].
func (s *Source) Start() { s.board.sources.add(s) }

// Stop implements [component.Clock].
func (s *Source) Stop() {
	s.List(nil)
	s.passes++
	s.dropMarks()
	s.board.sources.remove(s)
}

// Step implements [component.Clock].
func (*Source) Step(time.Duration) (deadline time.Duration) { return rules.Never }

// List shows pieces to the wait graph as things that other work may wait for. They are not followed themselves.
func (s *Source) List(pieces []Piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.pieces)
	s.pieces = append(s.pieces[:0], pieces...)
	slices.SortStableFunc(s.pieces, func(a, b Piece) int { return cmp.Compare(a.Since, b.Since) })
	s.busy.Store(len(pieces) > 0)
}

// Track takes the pieces that are under way, and asks for a look at those that have stood still. It moves the Since
// of each piece on to the latest time at which the piece was seen to move.
func (s *Source) Track(now time.Duration, pieces []Piece) {
	if len(pieces) == 0 && len(s.pieces) == 0 {
		return
	}
	s.passes++
	for i := range pieces {
		s.recall(now, &pieces[i])
	}
	s.dropMarks()
	if s.cell.Node().Life().Has(rules.Started) {
		s.follow(now, pieces)
	}
	s.List(pieces)
}

// TrackOne is [Source.Track] for a source that has a single piece, which has been still since a time or Never.
// It returns the time since which the piece has really been still.
func (s *Source) TrackOne(now time.Duration, work waitgraph.Work, since time.Duration) time.Duration {
	if since == rules.Never {
		s.Track(now, nil)
		return since
	}
	work.Began, work.Since = since, since
	pieces := [...]Piece{{Work: work}}
	s.Track(now, pieces[:])
	return pieces[0].Since
}

// recall brings a piece up to date with what is remembered of it.
func (s *Source) recall(now time.Duration, p *Piece) {
	if now-p.Since < 2*s.cell.Node().Timeline().Tick && s.marks[p.Key] == nil {
		return
	}
	m := s.markOf(p.Key)
	m.calls = s.board.tracer.follow(m.calls, p.Goroutine)
	p.Progressed = max(p.Progressed, m.calls.succeededAt())
	p.Since = min(max(p.Since, m.movedAt, p.Progressed), max(now, p.Since))
	s.board.lookout.neededAt.Store(int64(now))
}

func (s *Source) markOf(key uint64) *mark {
	if s.marks == nil {
		s.marks = map[uint64]*mark{}
	}
	if s.marks[key] == nil {
		s.marks[key] = &mark{}
	}
	s.marks[key].pass = s.passes
	return s.marks[key]
}

func (s *Source) dropMarks() {
	for key, m := range s.marks {
		if m.pass != s.passes {
			s.board.tracer.follow(m.calls, 0)
			delete(s.marks, key)
		}
	}
}

// follow finds the pieces that move. It begins at half the time to the first checkpoint, so that work which is long
// on purpose is found to move before it could be suspected.
func (s *Source) follow(now time.Duration, pieces []Piece) {
	graph, every := s.board.Graph(), s.timeout/6
	isNew := graph != nil && graph != s.followed
	stale := graph == nil || now-graph.At >= every && (!isNew || now-graph.At >= 2*every)
	starved := s.board.StarvedAt() > 0 && now-s.board.StarvedAt() < every+longWaitForACore
	s.followed = graph
	inquiry := sync.OnceValue(func() *waitgraph.Inquiry { return graph.Ask(s.question(now)) })
	wanted, closely := false, false
	for i := range pieces {
		p := &pieces[i]
		if now-p.Since < every {
			continue
		}
		found, unseen := waitgraph.Finding{}, stale || graph.Began < p.Since
		if isNew && !unseen {
			found = inquiry().Follow(p.Work)
		}
		// A process that is short of cores is overloaded, unless there is proof that the work is stuck.
		unproved := unseen || found.Missing || found.Queued || found.Kind == messages.FindingUnknown
		switch {
		case found.Kind == messages.FindingMoving, starved && unproved:
			p.Since, s.markOf(p.Key).movedAt = now, now
			if found.Behind {
				s.behind, s.behindKey = found.Fact, p.Key
			}
			if found.Overloaded || starved {
				s.overloadedAt = now
			}
		case found.OnTimer && now-p.Since < s.timeout+2*every:
			wanted, closely = true, true
		default:
			wanted = wanted || unseen
		}
	}
	if wanted && !s.needsNoLook {
		s.look(now, closely)
	}
}

func (s *Source) overloaded(now time.Duration) bool {
	return s.overloadedAt > 0 && now-s.overloadedAt < s.timeout/2
}

// Overload returns the finding of a piece that awaits an actor which works and is far behind, or nothing.
func (s *Source) Overload(now time.Duration) string {
	if s.marks[s.behindKey] == nil || !s.overloaded(now) {
		s.behind = ""
	}
	return s.behind
}

// Look asks for a new wait graph. The cell is woken when there is one.
func (s *Source) Look(now time.Duration) { s.look(now, false) }

// look also asks, if closely is set, for the watch to go on without a break after that graph.
func (s *Source) look(now time.Duration, closely bool) {
	s.askedIn = s.board.askForLook(now, s.cell, s.askedIn, closely)
}

func (s *Source) question(now time.Duration) waitgraph.Question {
	question := s.board.Question(now, s.timeout)
	question.Finished, question.Declared = s.Finished, pathsOf(s.board.StoresFor(now, s.Waits()...))
	return question
}

// appendTimes appends, in order and without repeats, the times from which the clocks of the pieces run.
func (s *Source) appendTimes(times []time.Duration) []time.Duration {
	for i := range s.pieces {
		if since := s.board.clockStart(s.pieces[i].Since); len(times) == 0 || times[len(times)-1] != since {
			times = append(times, since)
		}
	}
	return times
}

// finder gives each clock the gravest finding among the pieces that share it.
func (s *Source) finder(now time.Duration) rules.Finder {
	var inquiry *waitgraph.Inquiry
	graph := s.followed
	return func(since, notBefore time.Duration) (gravest waitgraph.Finding, ok bool) {
		if graph == nil || graph.At < notBefore || graph.Began < since {
			return gravest, false
		}
		if inquiry == nil {
			inquiry = graph.Ask(s.question(now))
		}
		first, _ := slices.BinarySearchFunc(s.pieces, since, func(p Piece, since time.Duration) int { return cmp.Compare(s.board.clockStart(p.Since), since) })
		for i := first; i < len(s.pieces) && s.board.clockStart(s.pieces[i].Since) == since; i++ {
			if found := inquiry.Follow(s.pieces[i].Work); found.GraverThan(gravest) {
				gravest = found
			}
		}
		if gravest.Kind == messages.FindingMoving {
			s.followed = nil // so that the next call of Track starts the clock over
			return gravest, false
		}
		return gravest, true
	}
}

// StillSince returns when the stillest piece last moved. It returns Never if there is no piece.
func (s *Source) StillSince() time.Duration {
	if len(s.pieces) == 0 {
		return rules.Never
	}
	return s.pieces[0].Since
}

// Suspects picks the goroutines of the pieces that have been still for long, the stillest first.
func (s *Source) Suspects() *evidence.Suspects {
	now := s.cell.Node().Watched()
	suspects := &evidence.Suspects{Question: s.question(now), OrOthers: true}
	for i, p := range s.pieces {
		if i == 0 || now-p.Since >= s.timeout/3 {
			suspects.Work = append(suspects.Work, p.Work)
		}
	}
	return suspects
}
