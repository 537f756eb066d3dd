package incidents

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/messages"
)

// named is an incident whose verdict must come out right each time.
type named struct {
	name string
	// works are the kinds of work in which the incident makes sense. Outside the soak only the first is tried.
	works []plan.Sort
	// plan is all in package orders, unless it says otherwise. A request has one caller, which leaves.
	plan plan.Plan
	want []check

	firstRun  bool // the very first piece of work meets the fault
	env       []string
	toolchain string // for the soak; otherwise the shop is built by the Go that runs the test
	inMinutes bool   // it turns on the minutes in a traceback, so the soak also tries it at the default stallTimeout
	spins     bool   // it takes a core for a long time, so only the soak runs it, and alone
}

var (
	actorFirst   = []plan.Sort{plan.Actor, plan.Job, plan.Request}
	jobFirst     = []plan.Sort{plan.Job, plan.Request, plan.Actor}
	requestFirst = []plan.Sort{plan.Request, plan.Actor, plan.Job}
	anActor      = []plan.Sort{plan.Actor}
	aJob         = []plan.Sort{plan.Job}
	aRequest     = []plan.Sort{plan.Request}

	patientCaller = plan.Callers{Count: 1}
	heldByWorker  = []plan.Link{{Wait: plan.Mutex, Start: plan.Worker}}
)

var namedIncidents = []named{
	{
		name:  "the channel of a loop is closed",
		works: []plan.Sort{plan.Loop},
		plan:  plan.Plan{Ending: plan.StopsComing},
		want:  []check{restartsOnTime},
	},
	{
		name:  "the scheduler of a job dies",
		works: aJob,
		plan:  plan.Plan{Ending: plan.StopsComing},
		want:  []check{causedBy("jobs/work")},
	},
	{
		name:  "a consumer stops reading one partition",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.UnreadPartition},
		want:  []check{stallsAs(messages.StallSubscription), causedBy("subscriptions/views/orders")},
	},
	{
		name:  "a condition says that its connection to a dependency with no probe is broken",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.BrokenConnection},
		want:  []check{stallsAs(messages.StallCondition)},
	},
	{
		name:  "a condition says that its connection to a dependency whose probe passes is broken",
		works: jobFirst,
		plan:  plan.Plan{Ending: plan.BrokenConnection, HasProbe: true},
		want:  []check{stallsAs(messages.StallCondition)},
	},
	{
		// No clock runs for a request whose caller waits, so the trial can only be the connection's.
		name:  "a gRPC connection dies silently, and a fresh one works",
		works: aRequest,
		plan:  plan.Plan{Ending: plan.SilentConnection, Callers: patientCaller},
		want:  []check{stallsAs(messages.StallStore)},
	},
	{
		name:  "rows are leaked until the pool is empty",
		works: requestFirst,
		plan:  plan.Plan{Ending: plan.LeakedRows, Callers: patientCaller},
		want:  []check{says("select id from refunds")},
	},
	{
		name:  "unwired code takes two locks in opposite orders",
		works: []plan.Sort{plan.Goroutine},
		plan:  plan.Plan{Ending: plan.LockOrder},
		want:  []check{restartsOnTime},
	},
	{
		name:  "unwired code waits for a mutex that is held during a call that hangs",
		works: []plan.Sort{plan.Goroutine},
		plan:  plan.Plan{Links: heldByWorker, Ending: plan.HungHTTP},
		want:  []check{unclear, namesTheEnding},
	},
	{
		name:  "a mutex is held during a call that hangs",
		works: requestFirst,
		plan:  plan.Plan{Links: heldByWorker, Ending: plan.HungHTTP, Callers: patientCaller},
		want:  []check{unclear, namesTheEnding},
	},
	{
		name:  "a mutex is held during retries of a 503",
		works: jobFirst,
		plan:  plan.Plan{Links: heldByWorker, Ending: plan.Unavailable, Callers: patientCaller},
		want:  []check{unclear, namesTheEnding},
	},
	{
		name:  "a job holds a mutex during a call to a dependency",
		works: actorFirst,
		plan: plan.Plan{
			Links:   []plan.Link{{Wait: plan.Mutex, Start: plan.Worker, Watched: plan.Job}},
			Ending:  plan.HungDependency,
			Callers: patientCaller,
		},
		want: []check{causedBy("secondaryStores/payments")},
	},
	{
		name:  "a send to a worker that hangs",
		works: actorFirst,
		plan:  plan.Plan{Links: []plan.Link{{Wait: plan.Send, Start: plan.Worker}}, Ending: plan.HungSocket},
		want:  []check{unclear},
	},
	{
		name:  "a singleflight call hangs",
		works: actorFirst,
		plan:  plan.Plan{Links: []plan.Link{{Wait: plan.Singleflight, Start: plan.Worker}}, Ending: plan.HungHTTP},
		want:  []check{unclear},
	},
	{
		name:  "retries of an undeclared server that refuses",
		works: anActor,
		plan:  plan.Plan{Ending: plan.Refused},
		want:  []check{unclear},
	},
	{
		name:  "a secondary store is away",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.StoreAway},
		want:  []check{held},
	},
	{
		name:  "an embedded store deadlocks, and its probe too",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.DeadEngine},
		want:  []check{restartsOnTime},
	},
	{
		name:  "a store is away, and its probe waits for the driver's lock",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.ParkedInDriver},
		want:  []check{held, says("Its probe waits on a mutex at orders_outside.go:")},
	},
	{
		name:  "a long export whose store calls succeed",
		works: jobFirst,
		plan:  plan.Plan{Ending: plan.Export, Callers: patientCaller},
		want:  []check{up},
	},
	{
		name:  "a ticker paces a job",
		works: aJob,
		plan:  plan.Plan{Ending: plan.Paced},
		want:  []check{up},
	},
	{
		name:  "a busy mutex is taken for each item",
		works: []plan.Sort{plan.Request, plan.Job},
		plan:  plan.Plan{Ending: plan.BusyMutex, Callers: patientCaller},
		want:  []check{up},
	},
	{
		name:  "a worker holds a mutex while it streams to the caller of another request",
		works: aRequest,
		plan: plan.Plan{
			Links:   []plan.Link{{Wait: plan.Mutex, Start: plan.Worker}, {Wait: plan.Mutex, Start: plan.Pool}},
			Ending:  plan.Reports,
			Callers: plan.Callers{Count: 3},
		},
	},
	{
		name:  "successful calls go on after the caller has left",
		works: aRequest,
		plan:  plan.Plan{Ending: plan.Export},
		want:  []check{up},
	},
	{
		name:  "80 abandoned requests compute on one core",
		works: aRequest,
		plan:  plan.Plan{Ending: plan.Computes, Callers: plan.Callers{Count: 80, Leave: true}, StallTimeout: 3 * time.Second},
		want:  []check{overloadedOrStarved},
		env:   []string{"GOMAXPROCS=1"},
		spins: true,
	},
	{
		name:  "600 goroutines spin on one core",
		works: actorFirst,
		plan: plan.Plan{
			Ending:       plan.NoFault,
			Bystanders:   []plan.Bystander{{Habit: plan.Spinners}},
			Callers:      patientCaller,
			StallTimeout: 3 * time.Second,
		},
		want:  []check{overloadedOrStarved},
		env:   []string{"GOMAXPROCS=1"},
		spins: true,
	},
	{
		name:  "one busy stream among 1500 quiet ones",
		works: aRequest,
		plan:  plan.Plan{Ending: plan.BusyStream, Callers: plan.Callers{Count: 1, QuietStreams: 1500}},
		want:  []check{up},
	},
	{
		name:  "a deadlock under the labels of the host",
		works: requestFirst,
		plan:  plan.Plan{Ending: plan.LockOrder, SetsLabels: true, Crowd: crowd, Callers: patientCaller},
		want:  []check{restartsOnTime},
	},
	{
		// Go overstates a wait by the gap between two collections, so the child can seem older than its parent's work.
		name:      "a child goroutine reads a socket, with no garbage collection",
		works:     jobFirst,
		plan:      plan.Plan{Links: []plan.Link{{Wait: plan.WaitGroup, Start: plan.ByWaiter}}, Ending: plan.HungSocket},
		want:      []check{unclear},
		env:       []string{"GOGC=off"},
		inMinutes: true,
	},
	{
		name:  "a child process reads a socket, with no garbage collection",
		works: jobFirst,
		plan:  plan.Plan{Ending: plan.HungChild},
		want:  []check{unclear},
		env:   []string{"GOGC=off"},
	},
	{
		name:  "JetStream has no next message",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.EmptyStream},
		want:  []check{unclear},
	},
	{
		name:  "a deadlock in a second module that serves HTTP",
		works: aRequest,
		plan:  plan.Plan{Package: plan.Gateway, Ending: plan.LockOrder, Callers: patientCaller},
		want:  []check{restartsOnTime},
	},
	{
		// Go 1.27 marks the goroutine as leaked, and no longer prints for how many minutes it has waited.
		name:      "a channel that nothing else holds",
		works:     jobFirst,
		plan:      plan.Plan{Ending: plan.NoSender},
		want:      []check{restartsOnTime},
		toolchain: "go1.27.3",
		inMinutes: true,
	},
	{
		name:  "a deadlock beside a long poll and a ticker loop",
		works: actorFirst,
		plan: plan.Plan{
			Ending:     plan.LockOrder,
			Bystanders: []plan.Bystander{{Habit: plan.QuietPoll}, {Habit: plan.LongPoll}, {Habit: plan.TickerLoop}},
			Callers:    patientCaller,
		},
		want: []check{restartsOnTime},
	},
	{
		name:  "a first run deadlocks on a mutex beside a long poll and a ticker loop",
		works: jobFirst,
		plan: plan.Plan{
			Ending:     plan.LockOrder,
			Bystanders: []plan.Bystander{{Habit: plan.QuietPoll}, {Habit: plan.LongPoll}, {Habit: plan.TickerLoop}},
			Callers:    patientCaller,
		},
		want:     []check{restartsOnTime},
		firstRun: true,
	},
	{
		name:     "a mutex has been held since the start, during a call that hangs",
		works:    actorFirst,
		plan:     plan.Plan{Links: heldByWorker, Ending: plan.HungHTTP, MetAtStart: true, Callers: patientCaller},
		want:     []check{unclear, namesTheEnding},
		firstRun: true,
	},
	{
		name:     "a mutex has been held since the start, during retries of a 503",
		works:    jobFirst,
		plan:     plan.Plan{Links: heldByWorker, Ending: plan.Unavailable, MetAtStart: true, Callers: patientCaller},
		want:     []check{unclear, namesTheEnding},
		firstRun: true,
	},
	// The next two each look the same as some drawn incident whose end is the opposite. So both are owed only a trial.
	{
		name:     "a first run deadlocks beside goroutines that work",
		works:    requestFirst,
		plan:     plan.Plan{Ending: plan.NoSender, Bystanders: []plan.Bystander{{Habit: plan.ContendedLock}}},
		firstRun: true,
	},
	{
		name:  "a heartbeat goes on beside a send that has no reader",
		works: jobFirst,
		plan:  plan.Plan{Ending: plan.NoReader, HasHeartbeat: true},
	},
	{
		name:  "a lock is never released",
		works: requestFirst,
		plan:  plan.Plan{Ending: plan.LeakedLock, Callers: patientCaller},
		want:  []check{restartsOnTime},
	},
	{
		name:  "a send has no reader",
		works: actorFirst,
		plan:  plan.Plan{Ending: plan.NoReader},
		want:  []check{restartsOnTime},
	},
	{
		name:  "a wait group is never done",
		works: jobFirst,
		plan:  plan.Plan{Ending: plan.NeverDone},
		want:  []check{restartsOnTime},
	},
}

func TestNamedIncidents(t *testing.T) {
	if testkit.UnderRace {
		t.Skip("the drawn incidents put the same code under the race detector")
	}
	t.Parallel()
	soak := os.Getenv("NODEHEALTH_SOAK") != ""
	usualShop, servers, timeout := buildShop(t, ""), startServers(t), stallTimeout(t)

	incidents := newSubtests(t)
	for _, n := range namedIncidents {
		if n.spins && !soak {
			continue
		}
		for _, p := range n.plans(timeout, soak) {
			name := fmt.Sprintf("%s/%s/crowd=%d/%s", n.name, p.Work, p.Crowd, p.StallTimeout)
			test := func(t *testing.T) {
				program := usualShop
				if soak && n.toolchain != "" {
					program = buildShop(t, n.toolchain)
				}
				p.Servers = servers
				n.try(t, program, p)
			}
			if n.spins {
				defer t.Run(name, test) // after all the others
				continue
			}
			incidents.start(name, test)
		}
	}
	incidents.wait()
}

func (n named) try(t *testing.T, program string, p plan.Plan) {
	if p.Ending == plan.EmptyStream {
		p.Servers.NATS = natsd.Start(t).URL
	}
	// An incident that starves itself would oversleep at any speed.
	good := func(p plan.Plan, o plan.Outcome) bool { return n.spins || n.shortfall(p, o) == "" }
	p, o := runFairly(t, program, p, good, n.env...)
	if wrong := n.shortfall(p, o); wrong != "" {
		t.Errorf("%s: %s | %s", wrong, describe(p), o.Diagnosis)
	}
}

func (n named) shortfall(p plan.Plan, o plan.Outcome) string {
	wrong := cmp.Or(flaw(p, o), mistake(p, o))
	for _, check := range n.want {
		wrong = cmp.Or(wrong, check(p, o))
	}
	return wrong
}

// plans returns the incident in its first kind of work, or in all of its kinds and at both sizes.
func (n named) plans(timeout time.Duration, all bool) []plan.Plan {
	p := n.plan
	p.Package = cmp.Or(p.Package, plan.Orders)
	p.EndingPackage = p.Package
	p.Links, p.Bystanders = slices.Clone(p.Links), slices.Clone(p.Bystanders)
	for i := range p.Links {
		p.Links[i].Package, p.Links[i].OtherPackage = p.Package, p.Package
	}
	for i := range p.Bystanders {
		p.Bystanders[i].Package = p.Package
	}
	p.StallTimeout = cmp.Or(p.StallTimeout, timeout)
	if !n.firstRun {
		p.HealthyFor = p.StallTimeout
	}

	works, crowds := n.works[:1], []int{p.Crowd}
	if all {
		works, crowds = n.works, []int{0, crowd}
	}
	var plans []plan.Plan
	for _, p.Work = range works {
		p.Callers = plan.Callers{}
		if p.Work == plan.Request {
			p.Callers = cmp.Or(n.plan.Callers, plan.Callers{Count: 1, Leave: true})
		}
		for _, p.Crowd = range crowds {
			plans = append(plans, p)
		}
	}
	if all && n.inMinutes {
		slow := plans[0]
		slow.StallTimeout = actors.DefaultOptions().StallTimeout
		slow.HealthyFor = slow.StallTimeout
		plans = append(plans, slow)
	}
	return plans
}

// A check asks more of an incident than that its restart came when it was owed. It says what is wrong, or returns nothing.
type check func(plan.Plan, plan.Outcome) string

// settled returns the last report before any restart.
func settled(o plan.Outcome) plan.Glimpse {
	for _, glimpse := range slices.Backward(o.Glimpses) {
		if glimpse.Live {
			return glimpse
		}
	}
	return plan.Glimpse{}
}

func unless(right bool, format string, values ...any) string {
	if right {
		return ""
	}
	return fmt.Sprintf(format, values...)
}

func restartsOnTime(p plan.Plan, o plan.Outcome) string {
	return cmp.Or(
		unless(restartIn(p, o) == onTime, "restarted %s, not on time", restartIn(p, o)),
		unless(o.Diagnosis.RestartHelps == messages.RestartHelpsYes, "the diagnosis does not say that a restart helps"),
	)
}

func unclear(p plan.Plan, o plan.Outcome) string {
	return cmp.Or(
		unless(settled(o).Finding == messages.FindingUnclear, "not unclear in %+v", settled(o)),
		unless(restartIn(p, o) == byTrial, "restarted %s, not by trial", restartIn(p, o)),
		unless(o.Diagnosis.RestartHelps != messages.RestartHelpsYes, "the diagnosis says that a restart helps"),
	)
}

func namesTheEnding(_ plan.Plan, o plan.Outcome) string {
	return unless(lineOfEnding.MatchString(settled(o).Summary), "the holder's line is not in %q", settled(o).Summary)
}

func causedBy(path string) check {
	return func(_ plan.Plan, o plan.Outcome) string {
		return unless(settled(o).Cause == path, "the cause is not %s in %+v", path, settled(o))
	}
}

func stallsAs(kind messages.StallKind) check {
	return func(_ plan.Plan, o plan.Outcome) string {
		return unless(slices.Contains(o.Liveness.Stalls, kind), "the stall is %s, not %s", o.Liveness.Stalls, kind)
	}
}

func says(words string) check {
	return func(_ plan.Plan, o plan.Outcome) string {
		return unless(strings.Contains(o.Diagnosis.Summary, words), "the sentence does not have %q", words)
	}
}

func held(_ plan.Plan, o plan.Outcome) string {
	return unless(settled(o).Liveness == messages.ReasonHeld, "not held in %+v", settled(o))
}

// up allows a fifth of the reports to show trouble, since work may be suspected until its stacks come.
func up(_ plan.Plan, o plan.Outcome) string {
	troubled := slices.DeleteFunc(slices.Clone(o.Glimpses), func(g plan.Glimpse) bool { return g.Cause == "" })
	if len(troubled) <= len(o.Glimpses)/5 {
		return ""
	}
	return fmt.Sprintf("%d of %d reports show trouble, such as %+v", len(troubled), len(o.Glimpses), troubled[len(troubled)/2])
}

func overloadedOrStarved(_ plan.Plan, o plan.Outcome) string {
	reasons := slices.Clone(o.Reasons)
	for _, glimpse := range o.Glimpses {
		reasons = append(reasons, glimpse.Liveness, glimpse.Process)
	}
	said := slices.Contains(reasons, messages.ReasonOverloaded) || slices.Contains(reasons, messages.ReasonStarved)
	return unless(said, "the node never said overloaded or starved, only %q", reasons)
}
