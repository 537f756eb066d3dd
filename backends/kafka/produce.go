package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// producer records each record as a call, from when the driver takes it until its promise.
type producer struct {
	store   *actors.Store
	id      producerID
	refused refusals

	// Set before the driver starts.
	client               *kgo.Client
	maxRecords, maxBytes int64
	manual               bool // records wait for the host's Flush, and so are not under way

	mu      sync.Mutex
	pending map[*kgo.Record]pendingRecord // the driver bounds them
	lanes   map[lane]int                  // how many pending records each lane has
}

// A lane is the pending records of one topic and one operation. A refusal counts for each lane of its topic, because
// the driver does not say which records were refused.
type lane struct {
	topic     string
	operation *actors.Operation
}

type pendingRecord struct {
	lane
	call actors.Call
	// excused is set if a timeout would say nothing of the store: the buffer was full, or the record's context had
	// already ended.
	excused bool
	closed  bool // the client was closed when the record came
}

func newProducer(c *cluster) *producer {
	return &producer{id: producerID{cluster: c}, pending: map[*kgo.Record]pendingRecord{}, lanes: map[lane]int{}}
}

func (p *producer) OnNewClient(client *kgo.Client) {
	p.client, p.refused.lapse = client, lapseOf(client)
	p.maxRecords, _ = client.OptValue(kgo.MaxBufferedRecords).(int64)
	p.maxBytes, _ = client.OptValue(kgo.MaxBufferedBytes).(int64)
	p.manual, _ = client.OptValue(kgo.ManualFlushing).(bool)
}

func (p *producer) operation(ctx context.Context) *actors.Operation {
	return p.store.Operation(wiring.Operation(ctx, "produce"))
}

func (p *producer) OnProduceRecordBuffered(record *kgo.Record) {
	waiting := pendingRecord{lane: lane{record.Topic, p.operation(record.Context)}, closed: p.client.Context().Err() != nil}
	waiting.excused = wiring.Over(record.Context) ||
		p.maxBytes > 0 && p.client.BufferedProduceBytes()+int64(len(record.Key)+len(record.Value)) > p.maxBytes

	p.mu.Lock()
	defer p.mu.Unlock()
	if _, twice := p.pending[record]; twice {
		return
	}
	waiting.excused = waiting.excused || int64(len(p.pending)) >= p.maxRecords
	if !p.manual {
		waiting.call = waiting.operation.Begin()
	}
	p.pending[record] = waiting
	p.lanes[waiting.lane]++
}

func (p *producer) take(record *kgo.Record) (waited pendingRecord) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waited, found := p.pending[record]
	if !found { // it was produced twice at once
		return pendingRecord{lane: lane{record.Topic, p.operation(record.Context)}}
	}
	delete(p.pending, record)
	p.lanes[waited.lane]--
	if p.lanes[waited.lane] == 0 {
		delete(p.lanes, waited.lane)
	}
	return waited
}

func (p *producer) OnProduceRecordUnbuffered(record *kgo.Record, err error) {
	waited := p.take(record)
	if waited.call == (actors.Call{}) {
		waited.call = waited.operation.Begin()
	}
	if err == nil {
		p.refused.clear(place{record.Topic, record.Partition, ""}, place{record.Topic, anyPartition, ""}, place{})
		waited.call.End(nil)
		return
	}

	p.id.noteFence(err)
	outcome := outcomeOf(err)
	switch {
	case waited.closed:
		p.id.lose(kgo.ErrClientClosed)
		outcome, err = wiring.Failure, kgo.ErrClientClosed
	case gaveUp(err) && waited.excused:
		outcome = wiring.Ruined
	case gaveUp(err) && !errors.Is(err, context.Canceled):
		if cause, found := p.refused.latest(func(r refusal) bool { return r.at.covers(record.Topic) }); found {
			err = fmt.Errorf("%w, after %w", err, cause.error())
			if outcomeOf(cause.err) == wiring.Doubtful { // such as a topic that does not exist
				outcome = wiring.Doubtful
			}
		}
	}
	waited.call.End(outcome.Of(err))
}

// OnBrokerE2E ends the refusal of a broker that could not be reached.
func (p *producer) OnBrokerE2E(broker kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	if p.refused.some.Load() && kmsg.Key(key) == kmsg.Produce && exchange.Err() == nil {
		p.refused.clear(place{broker: strconv.Itoa(int(broker.NodeID))})
	}
}

// retrying notes a refusal after which the driver keeps the records, and tries again.
func (p *producer) retrying(at place, err error) {
	if errors.Is(err, context.Canceled) || outcomeOf(err) == wiring.Answer {
		return
	}
	counts := p.refused.note(at, err)
	if counts {
		for operation := range p.waitingAt(at) {
			recordRefusal(operation, refusal{at: at, err: err}.error())
		}
	}
}

func (p *producer) waitingAt(at place) map[*actors.Operation]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	operations := map[*actors.Operation]bool{}
	for waiting := range p.lanes {
		if at.covers(waiting.topic) {
			operations[waiting.operation] = true
		}
	}
	return operations
}

// explain says that records wait outside the node while some partition refuses them. The recorded errors cannot show
// that: each success of another partition clears the operation's refusal.
func (p *producer) explain(context.Context) (messages.Finding, string, error) {
	cause, found := p.refused.latest(func(r refusal) bool { return outcomeOf(r.err) == wiring.Failure && len(p.waitingAt(r.at)) > 0 })
	if !found {
		return messages.FindingUnknown, "", nil
	}
	return messages.FindingOutside, "records are refused by " + cause.error().Error(), nil
}
