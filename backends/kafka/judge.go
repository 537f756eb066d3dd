package kafka

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// outcomes has every error of Kafka's protocol.
var outcomes = map[wiring.Outcome][]*kerr.Error{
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
	wiring.Doubtful: {
		// A name is misspelt, or what it named is gone
		kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.GroupIDNotFound,
		kerr.TransactionalIDNotFound, kerr.OffsetOutOfRange, kerr.InvalidProducerIDMapping,
		// The client's settings or state and the cluster's disagree
		kerr.CorruptMessage, kerr.InvalidRequest, kerr.PolicyViolation, kerr.UnsupportedForMessageFormat,
		kerr.UnsupportedCompressionType, kerr.InvalidSessionTimeout, kerr.InvalidTransactionTimeout, kerr.InconsistentGroupProtocol,
		kerr.UnsupportedAssignor, kerr.UnreleasedInstanceID, kerr.InvalidTxnState, kerr.TransactionAbortable,
		kerr.OperationNotAttempted, kerr.FetchSessionIDNotFound, kerr.InvalidFetchSessionEpoch, kerr.FetchSessionTopicIDError,
		kerr.InvalidRecordState, kerr.ShareSessionNotFound, kerr.InvalidShareSessionEpoch,
		// These belong to administration, to Kafka Streams, or to what brokers say to each other
		kerr.TopicAlreadyExists, kerr.InvalidPartitions, kerr.InvalidReplicationFactor, kerr.InvalidReplicaAssignment,
		kerr.InvalidConfig, kerr.SecurityDisabled, kerr.LogDirNotFound, kerr.ReassignmentInProgress,
		kerr.DelegationTokenAuthDisabled, kerr.DelegationTokenNotFound, kerr.DelegationTokenOwnerMismatch,
		kerr.DelegationTokenRequestNotAllowed, kerr.DelegationTokenAuthorizationFailed, kerr.InvalidPrincipalType,
		kerr.NonEmptyGroup, kerr.TopicDeletionDisabled, kerr.StaleBrokerEpoch, kerr.PreferredLeaderNotAvailable,
		kerr.EligibleLeadersNotAvailable, kerr.ElectionNotNeeded, kerr.NoReassignmentInProgress, kerr.GroupSubscribedToTopic,
		kerr.ResourceNotFound, kerr.DuplicateResource, kerr.UnacceptableCredential, kerr.InconsistentVoterSet,
		kerr.InvalidUpdateVersion, kerr.FeatureUpdateFailed, kerr.SnapshotNotFound, kerr.PositionOutOfRange,
		kerr.DuplicateBrokerRegistration, kerr.BrokerIDNotRegistered, kerr.IneligibleReplica, kerr.NewLeaderElected,
		kerr.OffsetMovedToTieredStorage, kerr.MismatchedEndpointType, kerr.UnsupportedEndpointType, kerr.UnknownControllerID,
		kerr.UnknownSubscriptionID, kerr.TelemetryTooLarge, kerr.InvalidRegistration, kerr.FencedStateEpoch, kerr.InvalidVoterKey,
		kerr.DuplicateVoter, kerr.VoterNotFound, kerr.StreamsInvalidTopology, kerr.StreamsInvalidTopologyEpoch,
		kerr.StreamsTopologyFenced, kerr.GroupDeletionFailed, kerr.StreamsTopologyDescriptionUpdateFailed,
		kerr.ControllerIDNotRegistered,
	},
}

// passing are the refusals that a sound cluster gives once, as a leader moves or a transaction ends.
var passing = []error{
	kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.ReplicaNotAvailable, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch,
	kerr.OffsetNotAvailable, kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.ConcurrentTransactions, kerr.UnknownProducerID,
	kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID,
}

// errorByName and outcomeByCode index the table.
var errorByName, outcomeByCode = func() (map[string]*kerr.Error, map[int16]wiring.Outcome) {
	byName, byCode := map[string]*kerr.Error{}, map[int16]wiring.Outcome{}
	for outcome, errs := range outcomes {
		for _, err := range errs {
			byName[err.Message], byCode[err.Code] = err, outcome
		}
	}
	return byName, byCode
}()

func outcomeOf(err error) wiring.Outcome {
	if err == nil {
		return wiring.Answer
	}
	if reply, replied := errors.AsType[*kerr.Error](err); replied {
		if outcome, known := outcomeByCode[reply.Code]; known {
			return outcome
		}
		return wiring.Doubtful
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
