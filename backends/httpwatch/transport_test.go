package httpwatch_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

const payments = "secondaryStores/payments"

// payments returns a call to a watched service, which is given no context of the work's.
func (r *rig) payments(handler http.HandlerFunc, options ...backends.Option) (call func() int) {
	server := r.start(handler)
	transport, err := httpwatch.Transport(r.NodeHealth, "payments", server.Client().Transport, options...)
	require.NoError(r.t, err)
	return func() int {
		return fetch(context.Background(), &http.Client{Transport: transport}, http.MethodGet, server.URL)
	}
}

func (r *rig) inJob(work func()) {
	job, err := r.AddJob("billing")
	require.NoError(r.t, err)
	r.work.Go(func() { _ = job.Do(r.ctx, func(context.Context) error { work(); return nil }) })
}

// worker returns work that waits for a goroutine of nobody's, which is busy with a call.
func (r *rig) worker(call func() int) (work func()) {
	queue := make(chan struct{})
	r.work.Go(func() { call(); <-queue })
	return func() { queue <- struct{}{} }
}

func (r *rig) blamesPayments(reason messages.Reason) {
	r.t.Helper()
	r.reaches("liveness", reason)
	r.stays(r.Live)
	r.eventually(func() bool { return slices.Contains(r.report().Causes, payments) }, "the dependency among the causes")
	assert.Contains(r.t, r.report().Find("liveness").Message, "payments")
	assert.True(r.t, r.Ready())
}

func TestAWatchedTransport(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*rig){
		"troubles nothing before its first call, and its failures lapse": func(r *rig) {
			call := r.payments(status(http.StatusServiceUnavailable))
			require.Equal(r.t, messages.Up, r.report().Status)
			r.eventually(func() bool {
				assert.Equal(r.t, http.StatusServiceUnavailable, call())
				return r.report().Find(payments).Reason == messages.ReasonCallsFailing
			}, "it goes down")
			assert.True(r.t, r.Ready())
			r.reaches(payments, "")
		},
		"takes a caller's mistake for an answer": func(r *rig) {
			r.payments(status(http.StatusNotFound))()
			assert.Equal(r.t, messages.CallCounts{Succeeded: 1}, r.report().Find(payments).Details.(*messages.StoreDetails).Calls)
		},
		"counts a body that is cut short as a failure, and not one that its caller drops": func(r *rig) {
			server := r.start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }))
			transport, err := httpwatch.Transport(r.NodeHealth, "payments", server.Client().Transport)
			require.NoError(r.t, err)
			for _, dropped := range []bool{true, false} {
				response, err := (&http.Client{Transport: transport}).Get(server.URL)
				require.NoError(r.t, err)
				if dropped {
					_ = response.Body.Close()
				}
				for range 2 {
					_, err = io.ReadAll(response.Body)
					require.Error(r.t, err)
				}
			}
			assert.EqualValues(r.t, 1, r.report().Find(payments).Details.(*messages.StoreDetails).Calls.Failed)
		},
		"holds no deadlock back while it fails": func(r *rig) {
			r.payments(status(http.StatusServiceUnavailable))()
			r.inJob(func() { r.hang(nil, nil) })
			r.stalls()
		},
		"makes a job that hangs in it unclear": func(r *rig) {
			call := r.payments(r.hang)
			r.inJob(func() { call() })
			r.blamesPayments(messages.ReasonUnclear)
		},
		"and one that hangs in its body": func(r *rig) {
			call := r.payments(func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush(); r.hang(w, nil) })
			r.inJob(func() { call() })
			r.blamesPayments(messages.ReasonUnclear)
		},
		"and one that queues for a worker which hangs in it": func(r *rig) {
			r.inJob(r.worker(r.payments(r.hang)))
			r.blamesPayments(messages.ReasonUnclear)
		},
		"and commands": func(r *rig) {
			call := r.payments(r.hang)
			commands, err := r.AddCommands("orders")
			require.NoError(r.t, err)
			commands.Begin()
			r.work.Go(func() { call() })
			r.blamesPayments(messages.ReasonUnclear)
		},
		"holds a job that retries it": func(r *rig) {
			call := r.payments(status(http.StatusTooManyRequests))
			r.inJob(func() {
				for ; r.ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
					call()
				}
			})
			r.blamesPayments(messages.ReasonHeld)
		},
		"holds a job that hangs in it while its probe fails": func(r *rig) {
			call := r.payments(r.hang, backends.WithProbe(func(context.Context) error { return errors.New("connection refused") }))
			r.inJob(func() { call() })
			r.blamesPayments(messages.ReasonHeld)
		},
	})
}
