package redishealth

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// hook records the host's calls. A cluster's client has a hook, and so does the client of each of its nodes, because
// Watch and ForEachMaster go straight to a node.
type hook struct {
	*watch
	node *node // nil for the hook of a cluster's client
}

// recordedKey tells a node's hook that the cluster's hook is recording the call.
type recordedKey struct{}

// DialHook records nothing: a failed dial comes back as the error of its command.
func (h hook) DialHook(next redis.DialHook) redis.DialHook {
	if h.node == nil {
		return next
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		h.node.dials.Add(1)
		h.node.dialing.Add(1)
		defer h.node.dialing.Add(-1)
		conn, err := next(ctx, network, addr)
		if err != nil { // the pool dials again in silence, for longer than many callers wait
			h.node.noteRefusal(err)
		}
		return conn, err
	}
}

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		name := cmd.Name()
		blocking := blocks(name, cmd)
		if blocking && h.node != nil {
			h.node.blocking.Add(1)
			defer h.node.blocking.Add(-1)
		}
		if roleOf(name) == drivers || h.skips(ctx) {
			return next(ctx, cmd)
		}
		c := h.begin(ctx, name, blocking)
		defer c.underWay.Discard() // at a panic
		err := next(h.mark(ctx), cmd)
		h.end(ctx, &c, err)
		return err
	}
}

func (h hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		first := slices.IndexFunc(cmds, func(cmd redis.Cmder) bool { return roleOf(cmd.Name()) != drivers })
		if first < 0 || h.skips(ctx) {
			return next(ctx, cmds)
		}
		blocking := slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return blocks(cmd.Name(), cmd) })
		c := h.begin(ctx, cmds[first].Name(), blocking) // one call is under way for the whole pipeline
		defer c.underWay.Discard()
		err := next(h.mark(ctx), cmds)
		// A command that has no error of its own when the connection failed may never have been sent.
		var unsent error
		if _, replied := errors.AsType[redis.Error](err); !replied {
			unsent = err
		}
		for _, cmd := range cmds[first:] { // the first ends the call, and the rest are only counted
			if name := cmd.Name(); roleOf(name) != drivers {
				c.name, c.operation = name, h.store.Operation(wiring.Operation(ctx, name))
				h.end(ctx, &c, cmp.Or(cmd.Err(), unsent))
			}
		}
		return err
	}
}

func (h hook) skips(ctx context.Context) bool {
	return wiring.Over(ctx) || h.cluster && ctx.Value(recordedKey{}) == h.watch
}

func (h hook) mark(ctx context.Context) context.Context {
	if h.node != nil {
		return ctx
	}
	return context.WithValue(ctx, recordedKey{}, h.watch)
}

// call is one command, including the driver's retries and its waits for a connection. A hook cannot tell those waits
// from the wait for a reply. [watch.explain] can.
type call struct {
	name      string
	operation *actors.Operation
	underWay  actors.Call // zero for a command that blocks on purpose, which must excuse no other work
	blocking  bool
	began     time.Time // only if it can run out of time
	refusal   *refusal  // the latest before it began
}

func (w *watch) begin(ctx context.Context, name string, blocking bool) call {
	c := call{name: name, operation: w.store.Operation(wiring.Operation(ctx, name)), blocking: blocking, refusal: w.refusal.Load()}
	if !blocking {
		c.underWay = c.operation.Begin()
	}
	if ctx.Done() != nil {
		c.began = time.Now()
	}
	return c
}

func (w *watch) end(ctx context.Context, c *call, err error) {
	outcome := wiring.Answer
	if err != nil && err != redis.Nil { //nolint:errorlint // a miss is as common as a hit, and must cost no more
		outcome, err = w.judgeCall(ctx, c, err)
	}
	underWay := c.underWay
	c.underWay = actors.Call{}
	isChore := roleOf(c.name) == chore
	named := isChore && wiring.Operation(ctx, c.name) != c.name
	switch {
	case outcome == wiring.Ruined:
	case outcome != wiring.Answer:
		w.troubled.Store(true)
		if isChore && !named {
			w.unanswered.ChoreFailed(c.operation)
		}
	case !isChore:
		w.unanswered.Answered(c.operation)
		if w.troubled.Load() {
			w.troubled.Store(false)
		}
	// A chore's success shows contact. But it must not end a run of failures, or prevent the probe of a cluster's
	// state.
	case named, w.cluster, w.troubled.Load():
		underWay.Discard()
		return
	}
	if underWay == (actors.Call{}) {
		c.operation.Record(outcome.Of(err))
	} else {
		underWay.End(outcome.Of(err))
	}
}

func (w *watch) judgeCall(ctx context.Context, c *call, err error) (wiring.Outcome, error) {
	if cluster, ok := w.client.(*redis.ClusterClient); ok && noNodes(err) {
		cluster.ReloadState(ctx) // the driver would keep a map with no slots for a minute
	}
	outcome := judge(err)
	_, replied := errors.AsType[redis.Error](err)
	switch refused := w.refusal.Load(); {
	case errors.Is(err, redis.ErrClosed) && w.closed():
		return wiring.Failure, actors.NeedsRestart(err)
	case replied, noRoom(err), !wiring.Over(ctx):
		return outcome, err
	case neverSent(err) && refused != c.refusal: // the time ran out between the driver's retries
		return wiring.Failure, refused.err
	case c.blocking: // the caller stopped waiting for data; the server was not late
		return wiring.Ruined, err
	}
	if neverSent(err) {
		if w.dialing() { // the dial's own error will tell, and until then the caller's work is not deadlocked
			w.unanswered.TimedOut(c.operation)
		}
		return wiring.Ruined, err
	}
	w.unanswered.TimedOut(c.operation)
	switch {
	case w.cutShort(time.Since(c.began)):
		return wiring.Ruined, err
	case wiring.Cancelled(ctx):
		return wiring.Failure, context.Canceled // the runtime counts it by how long it waited
	default:
		return outcome, err
	}
}
