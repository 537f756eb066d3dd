package actors_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func (f *field) inJob(work func(*actors.Job)) {
	job := must(f.AddJob("billing"))
	f.work.Go(func() { _ = job.Do(f.ctx, func(context.Context) error { work(job); return nil }) })
}

func (f *field) serve() *http.Server {
	listener, server := must(f.AddListener("api", must(net.Listen("tcp", "127.0.0.1:0")))), &http.Server{ReadHeaderTimeout: time.Second}
	f.work.Go(func() { _ = server.Serve(listener) })
	context.AfterFunc(f.ctx, func() { _ = server.Close() })
	eventually(f.t, func() bool {
		return must(f.Health(f.ctx)).Find("listeners/api").Details.(*messages.ListenerDetails).Accepting
	}, "the loop")
	return server
}

func (f *field) staysLive() {
	testkit.Stays(f.t, f.Live, 2*f.Options().StallTimeout, 10*time.Millisecond, "the node is live")
}

// keepsMoving checks that the work's clock starts over again and again, with no help from the host.
func (f *field) keepsMoving(kind messages.StallKind) {
	for range 3 {
		eventually(f.t, func() bool { return f.clock(kind).Age.Duration() >= f.Options().StallTimeout/10 }, "its clock runs")
		var oldest messages.Seconds // a slow test may never see the clock while it is young, but does see it go back
		eventually(f.t, func() bool {
			age := f.clock(kind).Age
			oldest = max(oldest, age)
			return age < oldest-messages.Seconds(f.Options().Tick().Seconds())
		}, "its clock starts over")
	}
	assert.True(f.t, f.Live())
}

func TestFindingsOfJobsAndListeners(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"a job on a lock": func(f *field) {
			f.inJob(func(*actors.Job) { f.onLock() })
			f.expect(messages.StallJob, messages.FindingInside, "a mutex")
			assert.Contains(f.t, awaitEvidence(f.t, f.NodeHealth, messages.ReasonStalled, messages.StallJob).Summary, lockLine)
		},
		"a job on a channel": func(f *field) {
			f.inJob(func(*actors.Job) { f.onChannel() })
			f.expect(messages.StallJob, messages.FindingInside, "a channel receive")
		},
		"a job that keeps waking from its sleep": func(f *field) {
			f.inJob(func(*actors.Job) { f.every(200*time.Millisecond, func() {}) })
			f.keepsMoving(messages.StallJob)
		},
		"a job that sleeps in a select": func(f *field) {
			f.inJob(func(*actors.Job) {
				select {
				case <-time.After(time.Hour):
				case <-f.ctx.Done():
				}
			})
			f.expect(messages.StallJob, messages.FindingUnclear, "a select")
		},
		"a job whose children work": func(f *field) {
			f.inJob(func(*actors.Job) { awaiting(func() { f.every(200*time.Millisecond, func() {}) })() })
			f.keepsMoving(messages.StallJob)
		},
		"a job that reports progress": func(f *field) {
			f.inJob(func(job *actors.Job) { f.work.Go(func() { f.every(20*time.Millisecond, job.Progress) }); f.onChannel() })
			f.staysLive()
		},
		"an idle listener": func(f *field) {
			f.serve()
			f.staysLive()
		},
		"a listener whose server has ended": func(f *field) {
			require.NoError(f.t, f.serve().Close())
			f.expect(messages.StallListener, messages.FindingUnknown, "")
			assert.Equal(f.t, "DOWN not_accepting", findingOf(must(f.Health(f.ctx)).Find("listeners/api").Verdict))
		},
		"a listener that was closed behind its back, whose goroutine goes on": func(f *field) {
			inner := must(net.Listen("tcp", "127.0.0.1:0"))
			listener := must(f.AddListener("api", inner))
			require.NoError(f.t, inner.Close())
			f.work.Go(func() { _, _ = listener.Accept(); f.onNetwork() })
			f.expect(messages.StallListener, messages.FindingUnknown, "")
		},
		"a listener that a drain has closed": func(f *field) {
			server := f.serve()
			f.SetState(messages.Stopping)
			require.NoError(f.t, server.Close())
			f.staysLive()
		},
		"an accept loop that deadlocks": func(f *field) {
			listener := must(f.AddListener("api", must(net.Listen("tcp", "127.0.0.1:0"))))
			defer listener.Close()
			defer must(net.Dial("tcp", listener.Addr().String())).Close()
			f.work.Go(func() {
				defer must(listener.Accept()).Close()
				f.onChannel()
			})
			f.expect(messages.StallListener, messages.FindingInside, channelLine)
		},
		"an accept loop that has moved to another goroutine, and deadlocks there": func(f *field) {
			listener := must(f.AddListener("api", must(net.Listen("tcp", "127.0.0.1:0"))))
			defer listener.Close()
			for _, next := range []func(){func() {}, f.onChannel} {
				accepted := make(chan net.Conn)
				f.work.Go(func() { accepted <- must(listener.Accept()); next() })
				client := must(net.Dial("tcp", listener.Addr().String()))
				require.NoError(f.t, errors.Join((<-accepted).Close(), client.Close()))
			}
			f.expect(messages.StallListener, messages.FindingInside, channelLine)
		},
		"an accept loop that may be waiting for a connection to end": func(f *field) {
			listener := must(f.AddListener("api", must(net.Listen("tcp", "127.0.0.1:0"))))
			defer listener.Close()
			defer must(net.Dial("tcp", listener.Addr().String())).Close()
			f.work.Go(func() {
				defer must(listener.Accept()).Close()
				f.work.Go(f.onNetwork)
				f.onChannel()
			})
			f.expect(messages.StallListener, messages.FindingUnclear, "the network")
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t, timeForALook)) })
}

func TestAJobIsJudgedByItsLatestRunAndItsPeriod(t *testing.T) {
	w := newWorld(t)
	must(w.AddJob("idle"))
	job := must(w.AddJob("billing", actors.Every(10*time.Minute)))
	w.run()
	run := func(outcome error) error { return job.Do(t.Context(), func(context.Context) error { return outcome }) }

	require.ErrorIs(t, run(errRefused), errRefused)
	w.until(5 * time.Minute)
	assert.Equal(t, "DEGRADED job_failed", w.finding("jobs/billing"))
	assert.Equal(t, "connection refused", detailsAt[*messages.JobDetails](w, "jobs/billing").LastError)
	assert.ErrorContains(t, job.Do(t.Context(), func(context.Context) error { panic("a bug") }), "service_test.go")

	require.NoError(t, run(nil))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, job.Do(cancelled, context.Context.Err), context.Canceled)
	w.until(20*time.Minute - time.Second)
	assert.Equal(t, messages.Up, w.report().Status)
	w.until(20 * time.Minute)
	assert.Equal(t, "DEGRADED run_overdue", w.finding("jobs/billing"))
	assert.Equal(t, "UP", w.finding("jobs/idle"))
	assert.True(t, w.Ready() && w.Live())
}

func TestCommandsAreJudgedByTheirShareOfFailures(t *testing.T) {
	w := newWorld(t)
	errOverdrawn := errors.New("overdrawn")
	commands := must(w.AddCommands("accounts", actors.Answers(func(err error) bool { return errors.Is(err, errOverdrawn) })))
	w.run()
	end := func(outcomes ...error) {
		for _, outcome := range outcomes {
			commands.Begin()
			commands.EndWith(outcome)
		}
		w.until(w.engine.Monotonic() + time.Second)
	}
	end(nil, errOverdrawn, context.Canceled, errRefused, errRefused, errRefused)
	assert.Equal(t, "UP", w.finding("executor"))
	end(errRefused, errRefused)
	assert.Equal(t, "DEGRADED mostly_failing", w.finding("executor"))
	assert.Equal(t, messages.ContextDetails{FailureShare: 0.625}, detailsAt[*messages.ExecutorDetails](w, "executor").Contexts["accounts"])
	assert.True(t, w.Ready())
	w.until(2 * time.Minute)
	assert.Equal(t, "UP", w.finding("executor"))
}
