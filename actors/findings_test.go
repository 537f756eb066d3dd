package actors_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/trace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// These tests read real stacks, each in a process of its own.

// field is a running node with one store, and ways to wait that all end with the test.
type field struct {
	*actors.NodeHealth
	*snag
	t      *testing.T
	events *actors.Store
	ctx    context.Context // which ends before the cleanups run
	work   sync.WaitGroup
}

func newField(t *testing.T, change ...func(*actors.Options)) *field {
	f := &field{t: t, ctx: t.Context()}
	t.Cleanup(f.work.Wait)
	f.NodeHealth = runningNode(t, changed(func(o *actors.Options) {
		o.StallTimeout, o.NoTrials = 900*time.Millisecond, true
		for _, change := range change {
			change(o)
		}
	}))
	f.snag, f.events = newSnag(t), must(f.AddStore("events", answers))
	return f
}

// timeForALook is for a test of a finding. On a busy machine a look at the stacks can take over a second.
func timeForALook(o *actors.Options) { o.StallTimeout = 3 * time.Second }

// inActors gives each piece of work to a critical actor of its own.
func (f *field) inActors(works ...func()) {
	f.spawn(must(f.AddActors("accounts", actors.Critical())), works...)
}

func (f *field) spawn(kind *actors.Actors, works ...func()) {
	for _, work := range works {
		f.work.Add(1)
		spawnAccounts(kind, actors.WatchOption{}, map[string]func(){"1": func() { defer f.work.Done(); work() }})
	}
}

// silentServer takes connections, and answers nothing.
func (f *field) silentServer() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	context.AfterFunc(f.ctx, func() { _ = listener.Close() })
	return listener.Addr().String()
}

// webServer answers "/", and no other path.
func (f *field) webServer(http2 bool) (get func(path string)) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			<-f.ctx.Done()
		}
	}))
	server.EnableHTTP2 = http2
	if http2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	f.t.Cleanup(server.Close)
	return func(path string) {
		if response, err := server.Client().Get(server.URL + path); err == nil {
			_ = response.Body.Close()
		}
	}
}

// onNetwork waits with a lock held. Tests take it for the holder of their own lock, and no stack can tell the two locks apart.
func (f *field) onNetwork() {
	var held sync.Mutex
	held.Lock()
	defer held.Unlock()
	if conn, err := net.Dial("tcp", f.silentServer()); err == nil {
		context.AfterFunc(f.ctx, func() { _ = conn.Close() })
		_, _ = bufio.NewReader(conn).ReadByte()
	}
}

func (f *field) every(period time.Duration, do func()) {
	for ; f.ctx.Err() == nil; time.Sleep(period) {
		do()
	}
}

func (f *field) liveness() (messages.Verdict, *messages.LivenessDetails) {
	component := must(f.Health(f.t.Context())).Find(messages.PathLiveness)
	return component.Verdict, component.Details.(*messages.LivenessDetails)
}

func (f *field) clock(kind messages.StallKind) (found messages.StallClock) {
	_, details := f.liveness()
	for _, clock := range details.Clocks {
		if clock.Kind == kind {
			found = clock
		}
	}
	return found
}

// settles waits until the work has stalled, or has lasted well past its timeout, and returns its clock. On a busy
// machine a look may come late, and the runtime then rightly starts its checkpoints over. So does this wait.
func (f *field) settles(kind messages.StallKind) (clock messages.StallClock) {
	f.t.Helper()
	heldFor, lateAt := 0, time.Duration(0)
	require.Eventually(f.t, func() bool {
		clock = f.clock(kind)
		if len(clock.HeldBy) > 0 {
			heldFor++
		}
		if strings.Contains(clock.Fact, "not been read in time") {
			lateAt = clock.Age.Duration()
		}
		return clock.Checkpoints == 3 || clock.Age.Duration()-lateAt > f.Options().StallTimeout*3/2 || heldFor > 50
	}, time.Minute, 25*time.Millisecond)
	return clock
}

func (f *field) expect(kind messages.StallKind, finding messages.Finding, fact string) {
	f.t.Helper()
	clock := f.settles(kind)
	assert.Equal(f.t, finding, clock.Finding, clock.Fact)
	assert.Contains(f.t, clock.Fact, fact)
	assert.Equal(f.t, finding == messages.FindingInside || finding == messages.FindingUnknown, clock.Checkpoints == 3)
}

type turnstile struct{ mu sync.Mutex }

//go:noinline
func (t *turnstile) enter() (leave func()) {
	t.mu.Lock()
	return t.mu.Unlock
}

// holdDuringRead holds a lock, and its machine code shows no sign of that.
//
//go:noinline
func holdDuringRead(gate interface{ enter() func() }, conn net.Conn, held chan<- struct{}, done func()) {
	defer done()
	defer gate.enter()()
	close(held)
	_, _ = conn.Read(make([]byte, 1))
}

type wayToWait struct {
	finding messages.Finding
	fact    string
	prepare func(*field) func()
}

func inside(fact string, prepare func(*field) func()) wayToWait {
	return wayToWait{messages.FindingInside, fact, prepare}
}

func unclear(fact string, prepare func(*field) func()) wayToWait {
	return wayToWait{messages.FindingUnclear, fact, prepare}
}

func inTurn(steps ...func()) func() {
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func awaiting(children ...func()) func() {
	return func() {
		var group errgroup.Group
		for _, child := range children {
			group.Go(func() error { child(); return nil })
		}
		_ = group.Wait()
	}
}

var waysToWait = map[string]wayToWait{
	"a mutex":           inside("a mutex at "+lockLine, func(f *field) func() { return f.onLock }),
	"a channel receive": inside("a channel receive at "+channelLine, func(f *field) func() { return f.onChannel }),
	"a read lock": inside("a mutex", func(f *field) func() {
		var lock sync.RWMutex
		lock.Lock()
		context.AfterFunc(f.ctx, lock.Unlock)
		return lock.RLock
	}),
	"a channel send": inside("a channel send", func(f *field) func() {
		full := make(chan struct{})
		context.AfterFunc(f.ctx, func() { <-full })
		return func() { full <- struct{}{} }
	}),
	"a select": inside("a select", func(f *field) func() {
		return func() {
			select {
			case <-f.ctx.Done():
			case <-f.freed:
			}
		}
	}),
	"a condition": inside("a condition variable", func(f *field) func() {
		cond := sync.NewCond(&sync.Mutex{})
		context.AfterFunc(f.ctx, cond.Broadcast)
		return inTurn(cond.L.Lock, cond.Wait)
	}),
	"a semaphore": inside("a channel receive", func(f *field) func() {
		return func() { _ = semaphore.NewWeighted(0).Acquire(f.ctx, 1) }
	}),
	"a pipe within the process": inside("a select", func(f *field) func() {
		reader, writer := io.Pipe()
		context.AfterFunc(f.ctx, func() { _ = writer.Close() })
		return func() { _, _ = io.ReadAll(reader) }
	}),
	"a sleep": unclear("it sleeps", func(f *field) func() { return func() { f.every(200*time.Millisecond, func() {}) } }),
	"a spin": inside("it runs", func(f *field) func() {
		return func() {
			for f.ctx.Err() == nil && f.Live() {
				runtime.Gosched()
			}
			f.onChannel()
		}
	}),
	"children that deadlock": inside("a mutex at "+lockLine, func(f *field) func() { return awaiting(f.onLock, f.onLock) }),
	"a mutex, after a request left its connection idle": inside("a mutex", func(f *field) func() {
		get := f.webServer(false)
		return inTurn(func() { get("/") }, f.onLock)
	}),
	"a channel, after a request left its connection idle": inside("a channel receive", func(f *field) func() {
		get := f.webServer(true)
		return inTurn(func() { get("/") }, f.onChannel)
	}),
	"a mutex, while a child is on the network": unclear("a mutex", func(f *field) func() {
		return inTurn(func() { f.work.Go(f.onNetwork) }, f.onLock)
	}),
	"a mutex that a helper took for its holder, behind an interface": unclear("the network", func(f *field) func() {
		conn, held := must(net.Dial("tcp", f.silentServer())), make(chan struct{})
		context.AfterFunc(f.ctx, func() { _ = conn.Close() })
		gate := new(turnstile)
		f.work.Add(1)
		go holdDuringRead(gate, conn, held, f.work.Done)
		<-held
		return func() { gate.enter()() }
	}),
	"a mutex, while a call in its package hangs": unclear(`a call to "events"`, func(f *field) func() {
		f.work.Go(func() {
			_ = f.events.Operation("read").Do(f.ctx, func(context.Context) error { f.onChannel(); return nil })
		})
		return f.onLock
	}),
	"a sleep, while a stranger makes calls": unclear("it sleeps", func(f *field) func() {
		f.work.Go(func() { f.every(20*time.Millisecond, func() { f.events.Operation("read").Record(nil) }) })
		return func() { f.every(200*time.Millisecond, func() {}) }
	}),

	"a socket": unclear("the network", func(f *field) func() { return f.onNetwork }),
	"HTTP": unclear("the network", func(f *field) func() {
		get := f.webServer(false)
		return func() { get("/hang") }
	}),
	"HTTP on a reused connection": unclear("the network", func(f *field) func() {
		get := f.webServer(false)
		get("/")
		return func() { get("/hang") }
	}),
	"HTTP/2": unclear("the network", func(f *field) func() {
		get := f.webServer(true)
		get("/")
		return func() { get("/hang") }
	}),
	"gRPC": unclear("the network", func(f *field) func() {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { <-f.ctx.Done(); return nil }))
		f.work.Go(func() { _ = server.Serve(listener) })
		client := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
		f.t.Cleanup(func() { _ = client.Close(); server.Stop() })
		return func() { _ = client.Invoke(f.ctx, "/bank/Pay", &emptypb.Empty{}, &emptypb.Empty{}) }
	}),
	"a pipe of the system's": unclear("a pipe or a device", func(f *field) func() {
		reader, writer, err := os.Pipe()
		require.NoError(f.t, err)
		context.AfterFunc(f.ctx, func() { _ = writer.Close() })
		return func() { _, _ = io.ReadAll(reader); _ = reader.Close() }
	}),
	"a grandchild on the network": unclear("the network", func(f *field) func() { return awaiting(f.onChannel, awaiting(f.onNetwork)) }),
	"the reply of an actor on the network": unclear("", func(f *field) func() {
		root := seam.NewSystem().Root
		f.work.Add(1)
		pid := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if ctx.Message() == "pay" {
				defer f.work.Done()
				f.onNetwork()
				ctx.Respond("paid")
			}
		}, must(f.AddActors("gateway")).Watch()))
		reply := root.RequestFuture(pid, "pay", -1)
		return func() { _ = reply.Wait() }
	}),
	"a call to a store that answers its probe": unclear(`a call to "events"`, func(f *field) func() {
		return func() {
			_ = f.events.Operation("read").Do(f.ctx, func(context.Context) error { f.onChannel(); return nil })
		}
	}),
	"a mutex, while an operation has always been refused to a loop that sleeps": inside("a mutex", func(f *field) func() {
		f.work.Go(func() {
			f.every(50*time.Millisecond, func() { f.events.Operation("purge").Record(errRefused) })
		})
		time.Sleep(time.Second) // for the runtime to learn the loop's place
		return f.onLock
	}),

	"retries of a refused write": {messages.FindingOutside, `"events" is refusing "append"`, func(f *field) func() {
		return func() { f.every(400*time.Millisecond, func() { f.events.Operation("append").Record(errRefused) }) }
	}},
	"a call to a store that it was not declared to wait on, and that is away": {messages.FindingOutside, "does not answer", func(f *field) func() {
		search := must(f.AddSecondaryStore("search", func(context.Context) error { return errRefused }))
		return func() {
			_ = search.Operation("query").Do(f.ctx, func(context.Context) error { f.onChannel(); return nil })
		}
	}},
}

func TestEachWayToWaitHasItsFinding(t *testing.T) {
	t.Parallel()
	timeout := 4500 * time.Millisecond // so many processes need more than timeForALook
	if testkit.UnderRace {
		timeout *= 2
	}
	testkit.EachAlone(t, waysToWait, func(t *testing.T, way wayToWait) {
		f := newField(t, func(o *actors.Options) { o.StallTimeout = timeout })
		f.inActors(way.prepare(f))
		f.expect(messages.StallActor, way.finding, way.fact)
	})
}

func TestFindingsOfRealWork(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"unclear work ends in a trial": func(f *field) {
			trialAfter := f.Options().StallTimeout * 4 / 3
			short := actors.Override(func(o *actors.Options) { o.TrialAfter, o.NoTrials = trialAfter, false })
			began := time.Now()
			f.spawn(must(f.AddActors("accounts", actors.Critical(), short)), f.onNetwork)
			eventually(f.t, func() bool { return !f.Live() }, "a trial")
			assert.Greater(f.t, time.Since(began), trialAfter)
			verdict, details := f.liveness()
			assert.True(f.t, details.Trial)
			assert.Contains(f.t, verdict.Message, "as a last resort")
		},
		"a finding changes when the call returns and the work deadlocks": func(f *field) {
			returned := make(chan struct{})
			f.inActors(inTurn(func() {
				_ = f.events.Operation("read").Do(f.ctx, func(context.Context) error { <-returned; return nil })
			}, f.onLock))
			f.expect(messages.StallActor, messages.FindingUnclear, `a call to "events"`)
			close(returned)
			eventually(f.t, func() bool { return !f.Live() }, "a stall")
			f.expect(messages.StallActor, messages.FindingInside, "a mutex")
		},
		"work that backs off in a select, after a wait on the network, stays unclear": func(f *field) {
			conn := must(net.Dial("tcp", f.silentServer()))
			f.inActors(func() {
				_, _ = conn.Read(make([]byte, 1))
				select {
				case <-f.ctx.Done():
				case <-time.After(time.Hour):
				}
			})
			eventually(f.t, func() bool { return f.clock(messages.StallActor).Finding == messages.FindingUnclear }, "a look")
			require.NoError(f.t, conn.Close())
			eventually(f.t, func() bool { return strings.Contains(f.clock(messages.StallActor).Fact, "select") }, "another look")
			f.expect(messages.StallActor, messages.FindingUnclear, "between waits")
		},
		"a waiter on a lock is unclear while its kind is": func(f *field) {
			holding := make(chan struct{}) // a message that began after the wait could not be its cause
			kind := must(f.AddActors("accounts", actors.Critical()))
			f.spawn(kind, func() { close(holding); f.onNetwork() })
			<-holding
			f.spawn(kind, f.onLock)
			f.expect(messages.StallActor, messages.FindingUnclear, "")
		},
		"and while another kind in its package is": func(f *field) {
			f.spawn(must(f.AddActors("mail")), f.onNetwork)
			f.inActors(f.onLock)
			f.expect(messages.StallActor, messages.FindingUnclear, `an actor of "mail"`)
		},
		"another actor's retries do not hold a sleeper": func(f *field) {
			f.spawn(must(f.AddActors("janitor")), func() { f.every(50*time.Millisecond, func() { f.events.Operation("purge").Record(errRefused) }) })
			f.inActors(func() { f.every(200*time.Millisecond, func() {}) })
			f.expect(messages.StallActor, messages.FindingUnclear, "it sleeps")
		},
		"a message whose own calls succeed moves": func(f *field) {
			f.inActors(func() { f.every(50*time.Millisecond, func() { f.events.Operation("read").Record(nil) }) })
			testkit.Stays(f.t, func() bool { return f.clock(messages.StallActor).Checkpoints == 0 }, 2*f.Options().StallTimeout, 25*time.Millisecond, "it reaches no checkpoint")
		},
		"commands that an actor on the network holds up are unclear": func(f *field) {
			must(f.AddCommands("accounts")).Begin()
			f.spawn(must(f.AddActors("accounts")), f.onNetwork)
			f.expect(messages.StallKernel, messages.FindingUnclear, `an actor of "accounts"`)
		},
		"a reconcile on the network": func(f *field) {
			group := must(f.AddLeaseGroup("accounts", 1, f.events))
			f.work.Go(func() { defer group.BeginReconcile()(); f.onNetwork() })
			f.expect(messages.StallReconcile, messages.FindingUnclear, "the network")
		},
		"a critical supervisor's run on the network": func(f *field) {
			ingest := must(f.AddSupervisor("ingest", actors.Critical()))
			f.work.Go(func() { _ = ingest.Run(f.ctx, func(context.Context, *actors.Run) error { f.onNetwork(); return nil }) })
			f.expect(messages.StallSupervisor, messages.FindingUnclear, "the network")
		},
		"a critical supervisor's task on a lock": func(f *field) {
			ingest := must(f.AddSupervisor("ingest", actors.Critical()))
			f.work.Go(func() { f.every(50*time.Millisecond, ingest.Progress) })
			time.Sleep(time.Second) // for the runtime to learn the loop's place
			f.work.Go(inTurn(must(ingest.BeginTask("partition-3")).Progress, f.onLock))
			f.expect(messages.StallSupervisor, messages.FindingInside, "a mutex at "+lockLine)
		},
		"a pool that deadlocked jobs fill": func(f *field) {
			f.newWorkers(3, 0).fill(f.onLock)
			f.expect(messages.StallDrivers, messages.FindingInside, "a mutex")
		},
		"a pool that jobs on the network fill": func(f *field) {
			f.newWorkers(3, 0).fill(f.onNetwork)
			f.expect(messages.StallDrivers, messages.FindingUnclear, "the network")
		},
		"a semaphore that callers on the network fill": func(f *field) {
			turns, ticked := make(chan struct{}, 1), make(chan struct{})
			withTurn := func(ctx context.Context, job func()) error {
				select {
				case turns <- struct{}{}:
					job()
					<-turns
				case <-ctx.Done():
				}
				return ctx.Err()
			}
			firstTick := sync.OnceFunc(func() { close(ticked) })
			must(f.AddPool("drivers", func(ctx context.Context, tick func()) error { defer firstTick(); return withTurn(ctx, tick) }))
			<-ticked
			f.work.Go(func() { _ = withTurn(f.ctx, f.onNetwork) })
			f.expect(messages.StallDrivers, messages.FindingUnclear, "the network")
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t, timeForALook)) })
}

// workers are a pool with a queue, and a dispatcher.
type workers struct {
	*field
	count int
	jobs  chan func()
	ticks atomic.Int64
}

func (f *field) startWorkers(count, queue int) *workers {
	w := &workers{field: f, count: count, jobs: make(chan func(), queue)}
	for range count {
		f.work.Go(func() {
			for {
				select {
				case job := <-w.jobs:
					job()
				case <-f.ctx.Done():
					return
				}
			}
		})
	}
	return w
}

// newWorkers returns a watched pool that has run a tick.
func (f *field) newWorkers(count, queue int) *workers {
	w := f.startWorkers(count, queue)
	must(f.AddPool("drivers", func(_ context.Context, tick func()) error { return w.offer(inTurn(tick, func() { w.ticks.Add(1) })) }))
	eventually(f.t, func() bool { return w.ticks.Load() > 0 }, "a tick")
	return w
}

func (w *workers) offer(job func()) error {
	select {
	case w.jobs <- job:
		return nil
	default:
		return errRefused
	}
}

func (w *workers) fill(job func()) {
	for range w.count {
		w.jobs <- job
	}
}

func (w *workers) Schedule(job func()) { w.jobs <- job }
func (*workers) Throughput() int       { return 300 }

func TestFindingsAmongManyGoroutines(t *testing.T) {
	t.Parallel()
	ways := map[string]wayToWait{}
	for _, name := range []string{"a mutex", "HTTP", "a grandchild on the network", "a channel, after a request left its connection idle"} {
		ways[name] = waysToWait[name]
	}
	testkit.EachAlone(t, ways, func(t *testing.T, way wayToWait) {
		f := newField(t, timeForALook)
		f.crowd()
		f.inActors(way.prepare(f))
		f.expect(messages.StallActor, way.finding, way.fact)
	})
}

func (f *field) crowd() {
	for range 2500 {
		f.work.Go(func() { <-f.ctx.Done() })
	}
}

func TestWithNoTraceToBeHadADeadlockIsUnclearAndTheReportSaysWhy(t *testing.T) {
	t.Parallel()
	testkit.Alone(t, func(t *testing.T) {
		recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
		require.NoError(t, recorder.Start())
		defer recorder.Stop()
		require.NoError(t, trace.Start(io.Discard))
		defer trace.Stop()

		f := newField(t)
		f.inActors(f.onLock)
		f.expect(messages.StallActor, messages.FindingUnclear, "")
		eventually(t, func() bool {
			_, details := f.liveness()
			return strings.Contains(details.StacksError, "flight recorder")
		}, "the cause")
		assert.True(t, f.Live())
	})
}
