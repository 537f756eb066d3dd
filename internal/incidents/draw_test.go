package incidents

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
)

const crowd = 5000

var (
	works     = []plan.Sort{plan.Actor, plan.Job, plan.Request}
	locks     = []plan.Wait{plan.Mutex, plan.ReadLock, plan.WriteLock}
	handOvers = append([]plan.Wait{plan.Once, plan.Slot, plan.Send}, locks...)
	// The waits that are most common in real code are listed twice.
	waits = []plan.Wait{
		plan.Mutex, plan.Mutex, plan.ReadLock, plan.WriteLock, plan.Once, plan.Singleflight, plan.Semaphore, plan.Slot,
		plan.Send, plan.Send, plan.Receive, plan.Receive, plan.Select, plan.Select, plan.Context, plan.WaitGroup,
		plan.Errgroup, plan.Cond, plan.PipeRead, plan.PipeWrite, plan.Future,
	}
	starts = []plan.Start{plan.ByWaiter, plan.ByWaiter, plan.ByDispatcher, plan.ByTimer, plan.Worker, plan.Worker, plan.Pool}
	habits = []plan.Habit{
		plan.TickerLoop, plan.SelectLoop, plan.SleepLoop, plan.QuietPoll, plan.LongPoll, plan.FreshPolls, plan.Heartbeat,
		plan.IdleWorkers, plan.AcceptLoop, plan.ContendedLock, plan.HealthyJob,
	}
	rareEndings = []plan.Ending{plan.UnreadPartition, plan.BrokenConnection, plan.SilentConnection, plan.LeakedRows}
)

type dice struct{ *rand.Rand }

func (d dice) percent(chance int) bool { return d.IntN(100) < chance }

func oneOf[T any](d dice, choices []T) T { return choices[d.IntN(len(choices))] }

// near returns the same package half of the time, and otherwise any package.
func (d dice) near(pkg plan.Package) plan.Package {
	if d.percent(50) {
		return pkg
	}
	return oneOf(d, plan.Packages)
}

// draw returns the incident of a seed.
func draw(seed int, stallTimeout time.Duration) plan.Plan {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	p := plan.Plan{
		Work:         oneOf(d, works),
		Package:      oneOf(d, plan.Packages),
		Ending:       d.ending(),
		SetsLabels:   d.percent(10),
		StallTimeout: stallTimeout,
	}
	p.HoldsLock = d.percent(15) || p.Ending == plan.CallsBack

	// The ending's own wait is the last link of the chain, so up to three come before it.
	used := []plan.Package{p.Package}
	for range d.IntN(4) {
		link := d.link(used[len(used)-1])
		p.Links = append(p.Links, link)
		used = append(used, link.Package, link.OtherPackage)
	}
	p.EndingPackage = d.near(used[len(used)-1])
	used = append(used, p.EndingPackage)

	for range d.IntN(7) {
		p.Bystanders = append(p.Bystanders, plan.Bystander{Habit: oneOf(d, habits), Package: d.near(oneOf(d, used))})
	}
	if d.percent(10) {
		p.Crowd = crowd
	}
	if d.percent(88) {
		p.HealthyFor = stallTimeout + time.Duration(d.IntN(15))*p.Beat()
	}
	if p.Work == plan.Request {
		p.Callers = d.callers(p)
	}
	if d.percent(4) {
		p.Work, p.Ending = oneOf(d, []plan.Sort{plan.Loop, plan.Job}), plan.StopsComing
		p.Links, p.Callers = nil, plan.Callers{}
		return p
	}
	return withRareEnding(seed, p)
}

// withRareEnding gives each of the rare endings to one seed in a hundred. It has dice of its own, so that adding a rare
// ending leaves the incidents of all other seeds as they are.
func withRareEnding(seed int, p plan.Plan) plan.Plan {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
	roll := d.IntN(100)
	if roll >= len(rareEndings) {
		return p
	}
	p.Ending = rareEndings[roll]
	p.HasProbe = p.Ending == plan.BrokenConnection && d.percent(50)
	if p.Work == plan.Request {
		p.Callers = d.callers(p)
	}
	return p
}

func (d dice) ending() plan.Ending {
	var shares []plan.Ending
	for _, row := range endings {
		shares = append(shares, slices.Repeat([]plan.Ending{row.ending}, row.share)...)
	}
	return oneOf(d, shares)
}

func (d dice) link(caller plan.Package) plan.Link {
	link := plan.Link{Wait: oneOf(d, waits), Package: d.near(caller), Start: oneOf(d, starts)}
	link.OtherPackage = link.Package
	if d.percent(10) {
		link.OtherPackage = oneOf(d, plan.Packages)
	}
	if d.percent(30) {
		link.Watched = oneOf(d, []plan.Sort{plan.Actor, plan.Job})
	}
	switch {
	case link.Wait == plan.Errgroup:
		link.Start, link.Watched = plan.ByWaiter, plan.Unwatched
	case link.Wait == plan.Future, link.Watched == plan.Actor:
		link.Start = plan.Mailbox
	}
	return link
}

func (d dice) callers(p plan.Plan) plan.Callers {
	c := plan.Callers{Count: oneOf(d, []int{1, 1, 3}), Leave: d.percent(50), Retries: d.IntN(3)}
	switch {
	case natureOf(p.Ending) == bug && !waitsOnLock(p):
		c.Leave = true // while its caller waits, the request may be a long poll, and no restart is owed
	case p.Ending == plan.Reports:
		c.Leave = false // a request reports progress by writing to its caller
	}
	return c
}

// waitsOnLock reports whether the work's own goroutine waits on a lock, in an incident that ends in a bug.
func waitsOnLock(p plan.Plan) bool {
	if len(p.Links) > 0 {
		return slices.Contains(locks, p.Links[0].Wait)
	}
	return slices.Contains([]plan.Ending{plan.LeakedLock, plan.LockOrder, plan.NestedRead, plan.CallsBack}, p.Ending)
}

// describe puts an incident into one line.
func describe(p plan.Plan) string {
	var text strings.Builder
	say := func(when bool, format string, values ...any) {
		if when {
			fmt.Fprintf(&text, format, values...)
		}
	}
	say(true, "%s in %s", p.Work, p.Package)
	say(p.Work == plan.Request && p.Callers.Leave, " (%d callers that leave, %d retries)", p.Callers.Count, p.Callers.Retries)
	say(p.Work == plan.Request && !p.Callers.Leave, " (%d callers that wait)", p.Callers.Count)
	say(p.HoldsLock, ", holding a lock")
	say(p.SetsLabels, ", with labels")
	for _, link := range p.Links {
		say(true, " > %s in %s, for %s", link.Wait, link.Package, link.Start)
		say(link.OtherPackage != link.Package, " in %s", link.OtherPackage)
		say(link.Watched != plan.Unwatched, " (watched %s)", link.Watched)
	}
	say(true, " > [%s] in %s", p.Ending, p.EndingPackage)
	say(p.HasProbe, ", with a probe")
	say(p.HealthyFor == 0, "; from the first piece of work")
	say(p.Crowd > 0, "; among %d goroutines", p.Crowd)
	for _, bystander := range p.Bystanders {
		say(true, "; %s in %s", bystander.Habit, bystander.Package)
	}
	return text.String()
}
