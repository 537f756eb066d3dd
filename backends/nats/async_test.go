package natshealth

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
)

func TestOnlyAHandlerOfTheHostsStopsTheTrackingOfPublishes(t *testing.T) {
	others := []jetstream.JetStreamOpt{
		jetstream.WithClientTrace(&jetstream.ClientTrace{RequestSent: func(string, []byte) {}}), jetstream.WithDefaultTimeout(time.Second),
		jetstream.WithPublishAsyncMaxPending(7), jetstream.WithPublishAsyncTimeout(time.Second), jetstream.WithPublishAsyncErrHandler(nil),
	}
	assert.False(t, setsHandler(nil))
	assert.False(t, setsHandler(others))
	assert.True(t, setsHandler(append(others, jetstream.WithPublishAsyncErrHandler(func(jetstream.JetStream, *nats.Msg, error) {}))))
	assert.True(t, setsHandler(append(others, jetstream.WithPublishAsyncAckHandler(func(jetstream.JetStream, *nats.Msg, *jetstream.PubAck) {}))))
}
