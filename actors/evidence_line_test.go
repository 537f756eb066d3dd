package actors_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// evidence waits for some that matches, and has not ended.
func (f *field) evidence(trigger messages.Reason, component string) (found messages.Evidence) {
	f.t.Helper()
	eventually(f.t, func() bool {
		all := must(f.Health(f.ctx)).Evidence
		i := slices.IndexFunc(all, func(e messages.Evidence) bool {
			return e.Trigger == trigger && e.Component == component && e.EndedAt.IsZero()
		})
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	}, "evidence")
	return found
}

func (f *field) awaitEnd(of messages.Evidence) {
	f.t.Helper()
	eventually(f.t, func() bool {
		return slices.ContainsFunc(must(f.Health(f.ctx)).Evidence, func(e messages.Evidence) bool { return e.At.Equal(of.At) && e.EndedAt.After(of.At) })
	}, "its end")
}

// awaitNewer waits for later evidence with the same trigger. Its condition must not wait, because the runtime would
// take that waiting goroutine for a cause of the stall.
func (f *field) awaitNewer(than messages.Evidence) {
	f.t.Helper()
	eventually(f.t, func() bool {
		return slices.ContainsFunc(must(f.Health(f.ctx)).Evidence, func(e messages.Evidence) bool { return e.Trigger == than.Trigger && e.At.After(than.At) })
	}, "newer evidence")
}

func (f *field) expectLine(found messages.Evidence, subject, place string) {
	f.t.Helper()
	assert.Regexp(f.t, "^"+subject+` for [\d.]+m?s, at `+place, found.Summary)
	require.NotNil(f.t, found.Line)
	assert.Equal(f.t, place, fmt.Sprint(path.Base(found.Line.File), ":", found.Line.Line))
	assert.True(f.t, found.Sure)
	assert.NotEmpty(f.t, found.Stacks)
}

// command is not inlined, or each caller would have a function of its own.
//
//go:noinline
func command(commands *actors.Commands, work func()) func() {
	return func() {
		commands.Begin()
		defer commands.End()
		work()
	}
}

// opposed are two pieces of work that each hold the lock that the other wants, until the test ends.
func (f *field) opposed() (one, other func(), oneLine, otherLine string) {
	var a, b sync.Mutex
	a.Lock()
	b.Lock()
	context.AfterFunc(f.ctx, inTurn(a.Unlock, b.Unlock))
	return func() {
			a.Lock()
		}, func() {
			b.Lock()
		}, lineBelow(-3), lineBelow(-1)
}

func TestTheLine(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"of goroutines that a message waits for, and then its own": func(f *field) {
			one, other, oneLine, otherLine := f.opposed()
			waitLine := lineBelow(5)
			f.inActors(func() {
				var children sync.WaitGroup
				children.Go(func() { one() })
				children.Go(func() { other() })
				children.Wait()
			})
			assert.Regexp(f.t, oneLine+", waiting on a mutex, and .*"+otherLine+", waiting on a mutex, in goroutines that it started; it waits at "+waitLine+", on a wait group$",
				f.evidence(messages.ReasonStalled, "").Summary)
		},
		"of both actors in a deadlock": func(f *field) {
			one, other, oneLine, otherLine := f.opposed()
			spawnAccounts(must(f.AddActors("accounts", actors.Critical())), actors.WatchOption{}, map[string]func(){"1": one, "2": other})
			found := f.evidence(messages.ReasonStalled, "").Summary
			assert.Contains(f.t, found, "at "+oneLine)
			assert.Contains(f.t, found, "at "+otherLine)
			assert.NotContains(f.t, found, "probably")
		},
		"of an actor of another kind that may hold the lock": func(f *field) {
			one, other, oneLine, otherLine := f.opposed()
			f.spawn(must(f.AddActors("mail")), other)
			f.inActors(one)
			assert.Contains(f.t, f.evidence(messages.ReasonStalled, "").Summary, ", at "+oneLine+", waiting on a mutex; what holds it up is probably at "+otherLine)
		},
		"of a command, among the same code's in another context": func(f *field) {
			f.work.Go(command(must(f.AddCommands("mail", actors.Override(func(o *actors.Options) { o.StallTimeout = time.Hour }))), f.onLock))
			f.work.Go(command(must(f.AddCommands("accounts")), f.onChannel))
			found := f.evidence(messages.ReasonStalled, "")
			f.expectLine(found, "no command in flight has finished", channelLine)
			assert.NotRegexp(f.t, "(,|and) at "+lockLine, found.Summary)
		},
		"of a command that comes after very many others": func(f *field) {
			commands := must(f.AddCommands("accounts"))
			run := func(work func()) { // only its code will be known, so no other case may share that
				commands.Begin()
				defer commands.End()
				work()
			}
			for range 10_000 {
				run(func() {})
			}
			f.work.Go(func() { run(f.onChannel) })
			assert.Contains(f.t, f.evidence(messages.ReasonStalled, "").Summary, "at "+channelLine)
		},
		"of a command that ends on another goroutine": func(f *field) {
			commands := must(f.AddCommands("accounts"))
			f.work.Go(func() {
				commands.Begin()
				go func() { defer commands.End(); f.onChannel() }()
			})
			f.expectLine(f.evidence(messages.ReasonStalled, ""), "no command in flight has finished", channelLine)
		},
		"of the actor that a command waits for": func(f *field) {
			f.spawn(must(f.AddActors("accounts")), f.onLock)
			f.work.Go(command(must(f.AddCommands("accounts")), f.onChannel))
			assert.Contains(f.t, f.evidence(messages.ReasonStalled, "").Summary, "; what holds it up is probably at "+lockLine)
		},
		"of a context that is stuck while another moves": func(f *field) {
			f.work.Go(func() { f.every(10*time.Millisecond, command(must(f.AddCommands("mail")), func() {})) })
			f.work.Go(command(must(f.AddCommands("accounts")), f.onLock))
			found := f.evidence(messages.ReasonContextStuck, "executor")
			f.expectLine(found, `no command of "accounts" has finished`, lockLine)
			assert.Equal(f.t, "accounts", found.Source)
			f.release()
			f.awaitEnd(found)
		},
		"of an actor that is not critical, once": func(f *field) {
			f.spawn(must(f.AddActors("mail")), f.onLock)
			found := f.evidence(messages.ReasonStuck, "actors/mail")
			f.expectLine(found, "mail/1 has been in actors_test.deposit", lockLine)
			testkit.Stays(f.t, func() bool { return f.evidence(messages.ReasonStuck, "actors/mail").At.Equal(found.At) }, f.Options().StallTimeout, 20*time.Millisecond, "the evidence is the first")
			f.release()
			f.awaitEnd(found)
		},
		"of each of two kinds": func(f *field) {
			f.spawn(must(f.AddActors("mail")), f.onLock)
			f.spawn(must(f.AddActors("audit")), f.onChannel)
			f.evidence(messages.ReasonStuck, "actors/mail")
			assert.Contains(f.t, f.evidence(messages.ReasonStuck, "actors/audit").Summary, channelLine)
			assert.Contains(f.t, f.evidence(messages.ReasonStuck, "actors/mail").Summary, lockLine)
		},
		"of a job that is not critical": func(f *field) {
			job := must(f.AddJob("export", actors.NotCritical()))
			f.work.Go(func() { _ = job.Do(f.ctx, func(context.Context) error { f.onLock(); return nil }) })
			found := f.evidence(messages.ReasonStuck, "jobs/export")
			f.expectLine(found, `a run of the job "export" has not moved`, lockLine)
			job.Remove()
			f.awaitEnd(found)
		},
		"of a run that is overdue": func(f *field) {
			ingest := must(f.AddSupervisor("ingest"))
			f.work.Go(func() { _ = ingest.Run(f.ctx, func(context.Context, *actors.Run) error { f.onLock(); return nil }) })
			f.expectLine(f.evidence(messages.ReasonRunOverdue, "supervisors/ingest"), `the supervisor "ingest" has been silent`, lockLine)
		},
		"of a loop that hangs between two runs": func(f *field) {
			ingest := must(f.AddSupervisor("ingest"))
			f.work.Go(inTurn(func() { _ = ingest.Run(f.ctx, func(context.Context, *actors.Run) error { return nil }) }, f.onChannel))
			assert.Contains(f.t, f.evidence(messages.ReasonRunOverdue, "supervisors/ingest").Summary, "probably at "+channelLine)
		},
		"of a task that is overdue": func(f *field) {
			ingest := must(f.AddSupervisor("ingest"))
			f.work.Go(func() { f.every(50*time.Millisecond, ingest.Progress) })
			f.work.Go(inTurn(must(ingest.BeginTask("partition-3")).Progress, f.onLock))
			f.expectLine(f.evidence(messages.ReasonTaskOverdue, "supervisors/ingest"), `the task "partition-3" of the supervisor "ingest" has been silent`, lockLine)
		},
		"of a drain that hangs, and not of its delay": func(f *field) {
			delay, began := f.Options().StallTimeout, time.Now()
			f.work.Go(func() {
				_ = f.Drain(f.ctx, delay)
				f.onChannel()
				f.SetState(messages.Stopped)
			})
			found := f.evidence(messages.ReasonNotRunning, messages.PathNode)
			f.expectLine(found, "the node's shutdown has not ended", channelLine)
			assert.Greater(f.t, found.At.Sub(began), delay)
			f.release()
			f.awaitEnd(found)
		},
		"of a critical actor that hangs in a drain": func(f *field) {
			f.SetState(messages.Stopping)
			f.inActors(f.onLock)
			f.expectLine(f.evidence(messages.ReasonStuck, "actors/accounts"), "accounts/1 has been in actors_test.deposit", lockLine)
		},
		"of a stall that has ended is dated, and gives way to the next": func(f *field) {
			kind, first := must(f.AddActors("accounts", actors.Critical())), newSnag(f.t)
			f.spawn(kind, first.onLock)
			old := f.evidence(messages.ReasonStalled, "")
			first.release()
			f.awaitEnd(old)
			f.spawn(kind, f.onChannel)
			f.expectLine(f.evidence(messages.ReasonStalled, ""), "accounts/1 has been in actors_test.deposit", channelLine)
		},
		"of the actor that is left when the one that was named moves on": func(f *field) {
			kind, first := must(f.AddActors("accounts", actors.Critical())), newSnag(f.t)
			f.spawn(kind, first.onLock)
			f.evidence(messages.ReasonSuspected, "")
			f.spawn(kind, f.onChannel)
			old := f.evidence(messages.ReasonStalled, "")
			first.release()
			f.awaitNewer(old)
			f.expectLine(f.evidence(messages.ReasonStalled, ""), "accounts/1 has been in actors_test.deposit", channelLine)
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t)) })
}

func TestWorkThatMovesHasNoEvidence(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		f := newField(t)
		commands := must(f.AddCommands("accounts"))
		assert.Zero(t, testing.AllocsPerRun(1, command(commands, func() {})), "even while Begin notes its caller")
		f.work.Go(func() { f.every(time.Millisecond, command(commands, func() {})) })
		testkit.Stays(t, func() bool { return len(must(f.Health(f.ctx)).Evidence) == 0 }, f.Options().StallTimeout, 20*time.Millisecond, "there is no evidence")
	})
}

func TestAnOrphanOnTheNetworkIsNoDeadlock(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		f := newField(t, timeForALook)
		job := must(f.AddJob("export", actors.Critical()))
		f.work.Go(func() {
			_ = job.Do(f.ctx, func(context.Context) error {
				var fetches sync.WaitGroup
				fetches.Go(func() { fetches.Go(f.onNetwork) })
				fetches.Wait()
				return nil
			})
		})
		f.expect(messages.StallJob, messages.FindingUnclear, "the network")
	})
}

func TestInACrowd(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"waiters on a lock hide no holder on the network": func(f *field) {
			kind := must(f.AddActors("accounts", actors.Critical()))
			f.spawn(kind, f.onNetwork)
			eventually(f.t, func() bool { return f.clock(messages.StallActor).Age > 0 }, "its clock")
			f.spawn(kind, f.onLock, f.onLock)
			f.expect(messages.StallActor, messages.FindingUnclear, "")
		},
		"a supervisor's run is found": func(f *field) {
			ingest := must(f.AddSupervisor("ingest", actors.Critical()))
			f.work.Go(func() { _ = ingest.Run(f.ctx, func(context.Context, *actors.Run) error { f.onNetwork(); return nil }) })
			f.expect(messages.StallSupervisor, messages.FindingUnclear, "the network")
		},
		"a command is found by its code": func(f *field) {
			f.work.Go(command(must(f.AddCommands("accounts")), f.onChannel))
			f.expectLine(f.evidence(messages.ReasonStalled, ""), "no command in flight has finished", channelLine)
		},
	}, func(t *testing.T, play func(*field)) {
		f := newField(t, timeForALook)
		f.crowd()
		play(f)
	})
}

// waitingActors returns once so many labelled actors are each in a message.
func waitingActors(kind *actors.Actors, count int, wait func()) (left *sync.WaitGroup) {
	var arrived sync.WaitGroup
	left, root := &sync.WaitGroup{}, seam.NewSystem().Root
	props := actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Message() == "deposit" {
			defer left.Done()
			arrived.Done()
			wait()
		}
	}, kind.Watch(actors.Labelled()))
	arrived.Add(count)
	left.Add(count)
	for range count {
		root.Send(root.Spawn(props), "deposit")
	}
	arrived.Wait()
	return left
}

func TestVeryManyActorsHaveTheirLineAndFinding(t *testing.T) {
	if testkit.UnderRace {
		t.Skip("the race detector makes so many goroutines too slow")
	}
	f := newField(t, timeForALook)
	defer waitingActors(must(f.AddActors("accounts", actors.Critical())), 10_500, f.onChannel).Wait()
	defer f.release()
	found := f.evidence(messages.ReasonStalled, "")
	assert.Contains(t, found.Summary, ", at "+channelLine+", waiting on a channel receive (10500 goroutines)")
	f.expect(messages.StallActor, messages.FindingInside, channelLine)
}
