package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/actors"
)

// producerID follows the id that the client needs in order to produce. The driver never asks for a new id after one was
// fenced or refused, so only a new client can get one.
type producerID struct {
	cluster *cluster
	loss    atomic.Pointer[error] // nil unless it is lost for good
	fenced  atomic.Bool
}

func (p *producerID) lose(cause error) { p.loss.Store(&cause) }
func (p *producerID) lost() bool       { return p.loss.Load() != nil }

// noteFence notes whether a call's error says that the producer was fenced. That alone asks for no restart: a fenced
// producer has lost a race, and the host may mean to stand down.
func (p *producerID) noteFence(err error) {
	if errors.Is(err, kerr.ProducerFenced) {
		p.fenced.Store(true)
	}
}

// began notes the result of beginning a transaction. If no transaction can ever begin again, it returns the cause.
func (p *producerID) began(err error) (loss error) {
	_, replied := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil:
		p.loss.Store(nil)
		p.fenced.Store(false)
		return nil
	case p.fenced.Load(): // the driver may only say that the last transaction has not ended
		err = kerr.ProducerFenced
	case !replied, kgo.IsRetryableBrokerErr(err):
		return nil
	}
	p.lose(err)
	return err
}

// refused notes the error with which the driver has failed all its records. The id is not lost in two cases. A
// transactional producer may recover at its next transaction, and a producer that is set to stop at a loss of data is
// meant to stay stopped.
func (p *producerID) refused(cause error) {
	stops, _ := p.cluster.host.OptValue(kgo.StopProducerOnDataLossDetected).(bool)
	if p.transactionalID() == nil && (!stops || !isAny(cause, outdated...)) {
		p.lose(cause)
	}
}

// outdated are the errors of an id that was given, and is good no more.
var outdated = []error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID,
	kerr.OutOfOrderSequenceNumber, kerr.InvalidTxnState,
}

func (p *producerID) transactionalID() *string {
	if id, _ := p.cluster.host.OptValue(kgo.TransactionalID).(string); id != "" {
		return &id
	}
	return nil
}

// audit runs once a probe has been answered, and asks for a restart if a new client would get an id.
func (p *producerID) audit(ctx context.Context) error {
	loss := p.loss.Load()
	if loss == nil {
		return nil
	}
	// For an outdated id no new id is requested, because the request would fence the producer that has the id now.
	if !isAny(*loss, outdated...) && !isAny(*loss, kgo.ErrClientClosed) && !p.obtainable(ctx) {
		return nil // the failing calls show the trouble, and a restart would meet the same refusal
	}
	return actors.NeedsRestart(fmt.Errorf("the client can produce no more: %w", *loss))
}

func (p *producerID) obtainable(ctx context.Context) bool {
	client, err := p.cluster.sharedClient()
	if err != nil {
		return false
	}
	timeout, _ := p.cluster.host.OptValue(kgo.TransactionTimeout).(time.Duration)
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = p.transactionalID(), int32(timeout.Milliseconds())
	reply, err := request.RequestWith(ctx, client)
	return err == nil && reply.ErrorCode == 0
}
