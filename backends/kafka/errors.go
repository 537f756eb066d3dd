package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
)

// StreamError marks an error of the driver for a supervisor's run: as an
// [actors.StreamError], and also as one that [actors.NeedsOperator] if no retry
// can cure it, such as refused credentials. Nil, a cancellation and
// [kgo.ErrClientClosed] are returned as they are.
//
// The driver retries an outage in silence, so begin a run with [kgo.Client.Ping].
func StreamError(err error) error {
	switch {
	case err == nil, isAny(err, context.Canceled, kgo.ErrClientClosed):
		return err
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.UnsupportedVersion, kerr.InvalidTopicException,
		kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol, kerr.FencedInstanceID):
		return actors.NeedsOperator(actors.StreamError(err))
	}
	return actors.StreamError(err)
}

// FetchError returns the first failure among fetches, marked by [StreamError].
// The end of the poll's context or of the client is none, and nor is a notice
// of something that the driver has dealt with.
func FetchError(fetches kgo.Fetches) error { return StreamError(firstFailure(fetches)) }

func firstFailure(fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		_, resumed := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		_, session := errors.AsType[*kgo.ErrGroupSession](failed.Err)
		switch {
		case resumed, isAny(failed.Err, context.Canceled, kgo.ErrClientClosed):
		case isAny(failed.Err, kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.FencedMemberEpoch): // it joins again
		case failed.Topic != "":
			return fmt.Errorf("topic %s, partition %d: %w", failed.Topic, failed.Partition, failed.Err)
		case session, !errors.Is(failed.Err, context.DeadlineExceeded):
			return failed.Err
		}
	}
	return nil
}
