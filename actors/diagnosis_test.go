package actors_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheDiagnosisFollowsOneFaultAfterAnother(t *testing.T) {
	w := newWorld(t)
	events, commands := w.fake(w.AddStore, "events"), must(w.AddCommands("accounts"))
	reading := messages.PartitionReading{Partition: 3}
	must(w.AddSubscription("views", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{Partitions: []messages.PartitionReading{reading}}, nil
	}, actors.Override(func(o *actors.Options) { o.SubscriptionStuckAfter = 10 * time.Second })))
	w.run()
	start := w.report().At
	expect := func(at time.Duration, helps messages.RestartHelps, summary string) {
		t.Helper()
		w.until(at)
		d := w.report().Diagnosis
		require.NotNil(t, d)
		assert.Regexp(t, summary, d.Summary)
		assert.Equal(t, helps, d.RestartHelps, d.Summary)
	}
	when := func(at time.Duration) string { return start.Add(at).UTC().Format(time.RFC3339) }
	assert.Nil(t, w.report().Diagnosis)

	events.fail()
	commands.Begin()
	expect(10*time.Minute, messages.RestartHelpsNo, `^The store "events" has not answered since `+when(10*time.Second)+`\..* The node is unready`)

	events.heal()
	commands.End()
	reading.Lag = 7
	expect(10*time.Minute+11*time.Second, messages.RestartHelpsNo, `^The store "events" answers`)
	expect(10*time.Minute+20*time.Second, messages.RestartHelpsUnknown, `^The subscription "views/balances" has been stuck on partition 3`)
	assert.Equal(t, "DEGRADED recent_failures", w.finding("stores/events"), "which has ended, and is not blamed")

	commands.Begin()
	expect(12*time.Minute, messages.RestartHelpsUnknown, "^No command .* since "+when(10*time.Minute+21*time.Second))
	expect(14*time.Minute, messages.RestartHelpsYes, "^No command .* since "+when(10*time.Minute+21*time.Second)+".*Liveness now fails")
	assert.Equal(t, "liveness", w.report().Causes[0])

	commands.End()
	reading.Lag = 0
	w.until(15 * time.Minute)
	assert.Nil(t, w.report().Diagnosis)
}

type logged struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logged) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logged) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func TestTheLogAndTheIncidentsSpanHaveTheDiagnosisThoughNobodyAsks(t *testing.T) {
	log, spans := &logged{}, tracetest.NewInMemoryExporter()
	h := runningNode(t, actors.WithLogger(slog.New(slog.NewTextHandler(log, nil))), actors.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))),
		changed(func(o *actors.Options) { o.StallTimeout, o.SampleInterval = 300*time.Millisecond, 100*time.Millisecond }))
	onSpan := func(path, key string) (value string) {
		for _, span := range spans.GetSpans() {
			attributes := map[string]string{}
			for _, a := range span.Attributes {
				attributes[string(a.Key)] = a.Value.String()
			}
			if span.Name == "nodehealth.incident" && attributes["nodehealth.component"] == path {
				value = attributes["nodehealth.diagnosis."+key]
			}
		}
		return value
	}

	cache := must(h.AddCondition("cache"))
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Up}))
	eventually(t, func() bool { return must(h.Health(t.Context())).Status == messages.Up }, "the condition")
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Degraded, Message: "It is cold."}))
	eventually(t, func() bool {
		return strings.Contains(log.String(), `summary="The condition \"cache\", which`)
	}, "the log")
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Up}))
	eventually(t, func() bool { return strings.Contains(onSpan("conditions/cache", "summary"), "It is cold.") }, "the span")
	assert.Equal(t, 1, strings.Count(log.String(), "has not been met since"))

	h.Fatal(messages.Origin{Part: "journal"}, errors.New("corrupt"))
	eventually(t, func() bool {
		return strings.Contains(log.String(), "node is not live") && onSpan("liveness", "restart_helps") == "yes"
	}, "the fatal")
	before, _, _ := strings.Cut(log.String(), "node is not live")
	assert.Regexp(t, `level=ERROR msg=diagnosis node=\S+ summary="A fatal error.* in journal.* restartHelps=yes nextStep="Let the node be restarted`, before)
}
