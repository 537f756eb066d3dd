package natshealth

import (
	"reflect"
	"slices"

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
	if js.connection == nil || js.connection.unacked == nil {
		return js.JetStream.PublishMsgAsync(msg, opts...)
	}
	js.connection.beginAsync(msg, js.Store.Operation("publish")) // first, since the reply may come before the call returns
	future, err := js.JetStream.PublishMsgAsync(msg, opts...)
	if err != nil {
		js.connection.endAsync(msg, err)
	}
	return future, err
}

// followAsync adds to opts the handlers that end asynchronous publishes, unless the host has a handler of its own for
// acknowledgements or errors. The driver keeps one handler of each sort, and gives no way to call the host's. The
// futures are no alternative, because each can be read only once.
func (c *connection) followAsync(opts []jetstream.JetStreamOpt) []jetstream.JetStreamOpt {
	if setsHandler(opts) {
		return opts
	}
	c.unacked = map[*nats.Msg][]actors.Call{}
	return append(slices.Clip(opts),
		jetstream.WithPublishAsyncAckHandler(func(_ jetstream.JetStream, msg *nats.Msg, _ *jetstream.PubAck) { c.endAsync(msg, nil) }),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, msg *nats.Msg, err error) { c.endAsync(msg, err) }))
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

func (c *connection) beginAsync(msg *nats.Msg, operation *actors.Operation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unacked[msg] = append(c.unacked[msg], operation.Begin())
}

func (c *connection) endAsync(msg *nats.Msg, err error) {
	c.mu.Lock()
	waiting := c.unacked[msg]
	if len(waiting) > 1 {
		c.unacked[msg] = waiting[1:]
	} else {
		delete(c.unacked, msg)
	}
	c.mu.Unlock()
	if len(waiting) > 0 { // else it went through the embedded JetStream
		c.note(err)
		waiting[0].End(outcomeOf(err).Of(err))
	}
}
