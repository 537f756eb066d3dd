package natshealth

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// JetStream is the driver's JetStream, wrapped because the driver has no hook for calls. It records the calls that
// carry data: publishes, and the reads and writes of the streams and buckets that it returns. Consumers, watches and
// administration are not recorded. Nor are asynchronous publishes, if the host gave [OpenConfig] a handler for them.
type JetStream struct {
	jetstream.JetStream
	// Store counts the calls. Give it to [actors.WaitsOn] or to a lease group.
	Store *actors.Store

	connection *connection
}

// Publish is the driver's Publish, recorded as "publish".
func (js *JetStream) Publish(ctx context.Context, subject string, payload []byte, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return record(ctx, js, "publish", func() (*jetstream.PubAck, error) { return js.JetStream.Publish(ctx, subject, payload, opts...) })
}

// PublishMsg is the driver's PublishMsg, recorded as "publish".
func (js *JetStream) PublishMsg(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return record(ctx, js, "publish", func() (*jetstream.PubAck, error) { return js.JetStream.PublishMsg(ctx, msg, opts...) })
}

// Stream returns a stream whose reads are recorded as "get".
func (js *JetStream) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	return js.watchStream(js.JetStream.Stream(ctx, name))
}

// CreateStream creates a stream, whose reads are recorded as "get".
func (js *JetStream) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return js.watchStream(js.JetStream.CreateStream(ctx, config))
}

// UpdateStream updates a stream, whose reads are recorded as "get".
func (js *JetStream) UpdateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return js.watchStream(js.JetStream.UpdateStream(ctx, config))
}

// CreateOrUpdateStream creates or updates a stream, whose reads are recorded as "get".
func (js *JetStream) CreateOrUpdateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return js.watchStream(js.JetStream.CreateOrUpdateStream(ctx, config))
}

func (js *JetStream) watchStream(opened jetstream.Stream, err error) (jetstream.Stream, error) {
	if err != nil {
		return nil, err
	}
	return stream{opened, js}, nil
}

type stream struct {
	jetstream.Stream
	js *JetStream
}

func (s stream) GetMsg(ctx context.Context, sequence uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return record(ctx, s.js, "get", func() (*jetstream.RawStreamMsg, error) { return s.Stream.GetMsg(ctx, sequence, opts...) })
}

func (s stream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return record(ctx, s.js, "get", func() (*jetstream.RawStreamMsg, error) { return s.Stream.GetLastMsgForSubject(ctx, subject) })
}

// record makes a call, and counts its outcome for the store of js.
func record[Result any](ctx context.Context, js *JetStream, operation string, call func() (Result, error)) (result Result, err error) {
	if wiring.Over(ctx) {
		return call()
	}
	_ = js.Store.Operation(wiring.Operation(ctx, operation)).Do(ctx, func(context.Context) error {
		result, err = call()
		js.connection.note(err)
		return outcomeOf(err).Of(err)
	})
	return result, err
}
