package natshealth

import (
	"reflect"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
)

// PublishAsync is the driver's PublishAsync. It counts as a "publish" under way until it is acknowledged.
func (js *JetStream) PublishAsync(subject string, payload []byte, opts ...jetstream.PublishOpt) (jetstream.PubAckFuture, error) {
	return js.PublishMsgAsync(&nats.Msg{Subject: subject, Data: payload}, opts...)
}

// PublishMsgAsync is the driver's PublishMsgAsync. It counts as a "publish" under way until it is acknowledged.
func (js *JetStream) PublishMsgAsync(msg *nats.Msg, opts ...jetstream.PublishOpt) (jetstream.PubAckFuture, error) {
	if js.async == nil {
		return js.JetStream.PublishMsgAsync(msg, opts...)
	}
	js.async.begin(msg, js.Store.Operation("publish")) // first, since the reply may come before the call returns
	future, err := js.JetStream.PublishMsgAsync(msg, opts...)
	if err != nil {
		js.async.end(msg, err)
	}
	return future, err
}

// asyncCalls are the publishes that wait for their acknowledgements. The driver bounds how many do.
type asyncCalls struct {
	connection *connection

	mu    sync.Mutex
	calls map[*nats.Msg][]actors.Call // oldest first, since a host may send one message again
}

// newAsyncCalls returns nil if the host has a handler of its own for acknowledgements or errors. The driver keeps one
// handler of each sort, and gives no way to call the host's. The futures are no alternative, because each can be read
// only once.
func newAsyncCalls(c *connection, opts []jetstream.JetStreamOpt) *asyncCalls {
	if setsHandler(opts) {
		return nil
	}
	return &asyncCalls{connection: c, calls: map[*nats.Msg][]actors.Call{}}
}

// setsHandler reports whether the options leave a function in the driver's settings. It needs no field's name:
// two values that are made alike are deeply equal unless they hold a function.
func setsHandler(opts []jetstream.JetStreamOpt) bool {
	var first, second jetstream.JetStreamOptions
	for _, opt := range opts {
		_, _ = opt(&first), opt(&second) // jetstream.New reports an error
	}
	return !reflect.DeepEqual(first, second)
}

func (a *asyncCalls) handlers() []jetstream.JetStreamOpt {
	if a == nil {
		return nil
	}
	return []jetstream.JetStreamOpt{
		jetstream.WithPublishAsyncAckHandler(func(_ jetstream.JetStream, msg *nats.Msg, _ *jetstream.PubAck) { a.end(msg, nil) }),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, msg *nats.Msg, err error) { a.end(msg, err) }),
	}
}

func (a *asyncCalls) begin(msg *nats.Msg, operation *actors.Operation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls[msg] = append(a.calls[msg], operation.Begin())
}

func (a *asyncCalls) end(msg *nats.Msg, err error) {
	a.mu.Lock()
	waiting := a.calls[msg]
	if len(waiting) > 1 {
		a.calls[msg] = waiting[1:]
	} else {
		delete(a.calls, msg)
	}
	a.mu.Unlock()
	if len(waiting) > 0 { // else it went through the embedded JetStream
		a.connection.note(err)
		waiting[0].End(outcomeOf(err).Of(err))
	}
}
