package incidents

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
)

// nature is what an ending really is.
type nature int

const (
	stops    nature = iota // the work no longer comes, so nothing waits
	declared               // nothing waits, but the host says that a restart is needed
	bug
	timesOut   // in each call to a store that is well, because of a fault in this process
	hangs      // on something outside, of which nothing says that it is down
	backsOff   // between the refusals of a server that the runtime was not told of
	storeFails // a store or a dependency that the runtime knows of fails or refuses
	finishes   // each piece of work ends, however slow it is
	progresses // for good, with calls that succeed or with reports of progress
	flows      // for good, as other goroutines take its items or give it its turn
	ticks      // for good, woken only by a timer, or by nothing
)

// endings has the truth about each ending, and its share of the drawn incidents. One with no share is drawn apart,
// or is only in a named incident.
var endings = []endingRow{
	{plan.StopsComing, stops, 0}, // it has no chain, so it is drawn apart

	// The rare endings.
	{plan.UnreadPartition, stops, 0},
	{plan.BrokenConnection, declared, 0},
	{plan.SilentConnection, timesOut, 0},
	{plan.LeakedRows, bug, 0},

	{plan.LeakedLock, bug, 6},
	{plan.LockOrder, bug, 5},
	{plan.NestedRead, bug, 3},
	{plan.CallsBack, bug, 4},
	{plan.NoReader, bug, 5},
	{plan.NoSender, bug, 4},
	{plan.DeadWorker, bug, 3},
	{plan.NeverDone, bug, 5},
	{plan.LostSignal, bug, 4},
	{plan.LeakedPermits, bug, 3},
	{plan.UnclosedPipe, bug, 3},
	{plan.DeadEngine, bug, 3},
	{plan.EmptyPool, timesOut, 3},

	{plan.HungHTTP, hangs, 7},
	{plan.HungSocket, hangs, 4},
	{plan.HungDependency, hangs, 3},
	{plan.HungChild, hangs, 1},
	{plan.EmptyStream, hangs, 0},
	{plan.Unavailable, backsOff, 5},
	{plan.Refused, backsOff, 5},
	{plan.RefusingDependency, storeFails, 3},
	{plan.StoreAway, storeFails, 3},
	{plan.ParkedInDriver, storeFails, 3},

	{plan.NoFault, finishes, 0},
	{plan.SlowServer, finishes, 3},
	{plan.Export, progresses, 5},
	{plan.Reports, progresses, 3},
	{plan.BusyStream, progresses, 0},
	{plan.SlowConsumer, flows, 7},
	{plan.BusyMutex, flows, 3},
	{plan.Paced, ticks, 3},
	{plan.Computes, ticks, 0},
}

type endingRow struct {
	ending plan.Ending
	nature nature
	share  int
}

func natureOf(ending plan.Ending) nature {
	return endings[slices.IndexFunc(endings, func(row endingRow) bool { return row.ending == ending })].nature
}

// restart says when liveness fails. A later one is greater.
type restart int

const (
	tooSoon restart = iota // before the fault or stallTimeout, or as a trial before trialAfter
	onTime
	late // not as a trial, but no sooner than a trial could have come
	byTrial
	never
)

func (r restart) String() string {
	return [...]string{"too soon", "on time", "late", "by trial", "never"}[r]
}

// owed returns the earliest and the latest restart that is right. A bug may be left to a trial now and then, so the
// share of those that restart on time is checked apart.
func owed(p plan.Plan) (earliest, latest restart) {
	last, ownGoroutine := lastWatched(p)
	switch natureOf(p.Ending) {
	case stops:
		if p.Work == plan.Loop {
			return onTime, onTime
		}
		return byTrial, byTrial
	case declared:
		return onTime, onTime
	case bug:
		if p.Ending == plan.DeadEngine && p.HealthyFor == 0 && len(p.Bystanders) > 0 {
			return onTime, never // with no history, a bystander may be a driver that holds the lock through an outage
		}
		return onTime, byTrial
	case timesOut:
		return byTrial, byTrial
	case hangs:
		if p.Work == plan.Request && !p.Callers.Leave {
			return byTrial, never // a request whose caller still waits may be a long poll
		}
		return byTrial, byTrial
	case backsOff:
		if p.Work == plan.Actor && !slices.ContainsFunc(p.Links, func(l plan.Link) bool { return l.Watched == plan.Job }) {
			return byTrial, byTrial
		}
		return byTrial, never // a job or a request that gets through its waits may count as moving
	case flows:
		if last == plan.Actor {
			return byTrial, never // a message that keeps waking, and shows nothing done, is unclear
		}
	case ticks:
		if last == plan.Actor || !ownGoroutine {
			return byTrial, never // nothing tells this from a back-off, or from a heartbeat beside a deadlock
		}
	}
	if p.HealthyFor == 0 && !ownGoroutine && natureOf(p.Ending) != finishes {
		return byTrial, never // with no history, nothing tells this from a deadlock beside goroutines that work
	}
	return never, never
}

// looksLikeAnOutage reports whether a bug meets the first piece of work, while some package of the chain has a bystander
// on the network. That looks the same as a holder which has hung since the start, and must not restart on time.
func looksLikeAnOutage(p plan.Plan) bool {
	packages := []plan.Package{p.Package, p.EndingPackage}
	for _, link := range p.Links {
		packages = append(packages, link.Package, link.OtherPackage)
	}
	onNetwork := []plan.Habit{plan.QuietPoll, plan.LongPoll, plan.FreshPolls, plan.Heartbeat}
	return p.HealthyFor == 0 && slices.ContainsFunc(p.Bystanders, func(b plan.Bystander) bool {
		return slices.Contains(onNetwork, b.Habit) && slices.Contains(packages, b.Package)
	})
}

// lastWatched returns the watched work that is nearest to the ending, and whether the ending runs on that work's
// goroutine, or on a descendant that the work awaits. Work does not await a goroutine by sending to it, or by wanting its lock.
func lastWatched(p plan.Plan) (last plan.Sort, ownGoroutine bool) {
	last, ownGoroutine = p.Work, true
	for _, link := range p.Links {
		if link.Watched != plan.Unwatched {
			last, ownGoroutine = link.Watched, true
		} else if link.Start != plan.ByWaiter || slices.Contains(handOvers, link.Wait) {
			ownGoroutine = false
		}
	}
	return last, ownGoroutine
}

// watchFor is long enough for the latest trial, since a node adds up to trialAfter again. A restart that is owed gets longer.
func watchFor(p plan.Plan) time.Duration {
	length := 2*p.TrialAfter() + p.StallTimeout
	if _, latest := owed(p); latest != never {
		length += p.TrialAfter()
	}
	return length
}

// restartIn says when the restart came. A loaded machine only makes the wall clock's times longer, so "too soon" goes
// by the wall clock, and "late" by watched time.
func restartIn(p plan.Plan, o plan.Outcome) restart {
	twoTicks := 2 * min(p.StallTimeout/10, time.Second) // the runtime dates a standstill by its ticks
	watched := o.StoodFor - o.Paused
	if p.Callers.Leave {
		watched -= p.Patience()
	}
	switch {
	case !o.Restarted:
		return never
	case o.Entered == 0, o.StoodFor < p.StallTimeout-twoTicks, o.Liveness.Trial && o.StoodFor < p.TrialAfter()-twoTicks:
		return tooSoon
	case o.Liveness.Trial:
		return byTrial
	case watched >= p.TrialAfter():
		return late
	default:
		return onTime
	}
}

// These match lines in the files of package part that only the chain's goroutines run.
var (
	lineOfChain  = regexp.MustCompile(`_(links|bugs|leak|outside|moving)\.go:\d+`)
	lineOfEnding = regexp.MustCompile(`_(bugs|outside|moving)\.go:\d+`)
	lineOfLeak   = regexp.MustCompile(`_leak\.go:\d+`)
)

// mistake says what is wrong with the runtime's verdict, or returns nothing.
func mistake(p plan.Plan, o plan.Outcome) string {
	earliest, latest := owed(p)
	got := restartIn(p, o)
	switch {
	case got < earliest:
		return fmt.Sprintf("false restart (%s, owed %s) for %s", got, earliest, o.Liveness.Stalls)
	case got > latest:
		return fmt.Sprintf("missed stall (owed %s at the latest)", latest)
	case natureOf(p.Ending) == bug && !lineOfChain.MatchString(o.Diagnosis.Summary):
		return "the sentence names no line of the chain"
	case p.Ending == plan.LeakedRows && !lineOfLeak.MatchString(o.Diagnosis.Summary):
		return "the sentence does not name the line that took the connection"
	default:
		return ""
	}
}

// flaw says how an incident did not go as planned, or returns nothing. A flaw is the test's own fault.
func flaw(p plan.Plan, o plan.Outcome) string {
	nature := natureOf(p.Ending)
	switch {
	case restartIn(p, o) == tooSoon:
		return "" // the runtime cut the incident short
	case o.Entered == 0:
		return "the work never reached the fault"
	case nature >= finishes && o.Moves == 0:
		return "the ending did not move"
	case nature == finishes, nature == stops, nature == declared:
		return ""
	case o.Returned > 0 || o.StoodFor == 0:
		return "the work got past the fault"
	default:
		return ""
	}
}
