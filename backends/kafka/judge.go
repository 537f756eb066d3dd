package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// outcomes has the errors of Kafka's protocol whose meaning is clear. Every other error is doubtful: a name is
// misspelt, or the client's settings and the cluster's disagree, or the error belongs to administration. A test lists
// those, so that an error which is new in the driver gets a decision.
var outcomes = wiring.Table[*kerr.Error]{
	wiring.Answer: {
		// The group has moved on without this member
		kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.FencedMemberEpoch, kerr.StaleMemberEpoch,
		kerr.FencedInstanceID, kerr.MemberIDRequired,
		// A newer producer has taken over, or the record is there already
		kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.DuplicateSequenceNumber,
	},
	wiring.Ruined: {
		// These prove nothing of a broker, since the driver gives some of them itself
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTopicException,
		kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize, kerr.InvalidRequiredAcks, kerr.InvalidFetchSize,
		kerr.InvalidGroupID, kerr.InvalidRegularExpression,
	},
	wiring.Failure: {
		// The cluster cannot store it
		kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.KafkaStorageError, kerr.RequestTimedOut,
		kerr.UnknownServerError, kerr.NetworkException, kerr.BrokerNotAvailable, kerr.ListenerNotFound, kerr.ThrottlingQuotaExceeded,
		kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.PrincipalDeserializationFailure,
		// It has no leader or coordinator, or none that agrees
		kerr.LeaderNotAvailable, kerr.NotLeaderForPartition, kerr.ReplicaNotAvailable, kerr.FencedLeaderEpoch,
		kerr.UnknownLeaderEpoch, kerr.OffsetNotAvailable, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress,
		kerr.NotCoordinator, kerr.TransactionCoordinatorFenced, kerr.ConcurrentTransactions, kerr.UnstableOffsetCommit,
		kerr.NotController, kerr.StaleControllerEpoch, kerr.RebootstrapRequired, kerr.InconsistentClusterID,
		// It will not work for this node
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, kerr.DelegationTokenExpired,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.UnsupportedVersion, kerr.GroupMaxSizeReached, kerr.ShareSessionLimitReached,
	},
}

// passing are the refusals that a sound cluster gives once, as a leader moves or a transaction ends.
var passing = []error{
	kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.ReplicaNotAvailable, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch,
	kerr.OffsetNotAvailable, kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.ConcurrentTransactions, kerr.UnknownProducerID,
	kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID,
}

// errorByName finds an error by the name that the driver's log gives it, such as "NOT_ENOUGH_REPLICAS".
var errorByName = func() map[string]*kerr.Error {
	const codes = 1024 // the protocol numbers its errors from -1, and has about 140
	byName := map[string]*kerr.Error{}
	for code := int16(-1); code < codes; code++ {
		if err := kerr.TypedErrorForCode(code); err != nil {
			byName[err.Message] = err
		}
	}
	return byName
}()

func outcomeOf(err error) wiring.Outcome {
	if err == nil {
		return wiring.Answer
	}
	if reply, replied := errors.AsType[*kerr.Error](err); replied {
		outcome, _ := outcomes.Find(func(listed *kerr.Error) bool { return listed.Code == reply.Code })
		return outcome
	}
	if unreachable(err) || gaveUp(err) {
		return wiring.Failure
	}
	return wiring.Ruined // it never left the process: a full buffer, a closed client, no topic
}

// errUnreachable marks whatever kept a request from its broker, such as a certificate that is not trusted.
var errUnreachable = errors.New("unreachable")

func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	return network || hungUp || errors.Is(err, errUnreachable) || kgo.IsRetryableBrokerErr(err)
}

// gaveUp reports whether err only says that someone's patience ended, and not why the wait was long.
func gaveUp(err error) bool {
	return isAny(err, context.Canceled, context.DeadlineExceeded, kgo.ErrRecordTimeout, kgo.ErrRecordRetries)
}

// mayPass reports whether a refusal means nothing unless it comes again. An idle connection is often found closed.
func mayPass(err error) bool {
	_, replied := errors.AsType[*kerr.Error](err)
	return !replied || isAny(err, passing...)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// StreamError marks an error of the driver for a supervisor's run, with [actors.StreamError]. If no retry can cure the
// error, as with refused credentials, it is also marked with [actors.NeedsOperator]. Nil, a cancellation and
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

// FetchError returns the first failure among fetches, marked by [StreamError], or nil. The end of the poll's context is
// not a failure. Nor is a closed client, or a notice of something that the driver has already dealt with.
func FetchError(fetches kgo.Fetches) error { return StreamError(firstFailure(fetches)) }

func firstFailure(fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		_, resumed := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		_, session := errors.AsType[*kgo.ErrGroupSession](failed.Err)
		switch {
		case resumed, isAny(failed.Err, context.Canceled, kgo.ErrClientClosed):
		case isAny(failed.Err, kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.FencedMemberEpoch): // the driver joins again
		case failed.Topic != "":
			return fmt.Errorf("topic %s, partition %d: %w", failed.Topic, failed.Partition, failed.Err)
		case session, !errors.Is(failed.Err, context.DeadlineExceeded):
			return failed.Err
		}
	}
	return nil
}
