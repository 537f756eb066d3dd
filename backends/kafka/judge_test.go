package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

func TestEveryErrorOfKafkaIsInTheTableOnce(t *testing.T) {
	defined := []*kerr.Error{kerr.UnknownServerError}
	for code := int16(1); code < math.MaxInt16; code++ {
		if err := kerr.TypedErrorForCode(code); err.Code == code {
			defined = append(defined, err)
		}
	}
	listed := slices.Clone(doubtful)
	for _, errs := range outcomes {
		listed = append(listed, errs...)
	}
	require.ElementsMatch(t, defined, listed)
	require.ElementsMatch(t, defined, slices.Collect(maps.Values(errorByName)))
	for _, err := range doubtful {
		require.Equal(t, wiring.Doubtful, outcomeOf(err), err.Message)
	}
}

func TestWhatTheDriverRetriesIsNeverTheCallersAlone(t *testing.T) {
	for _, outcome := range []wiring.Outcome{wiring.Answer, wiring.Ruined} {
		for _, err := range outcomes[outcome] {
			require.False(t, err.Retriable, err.Message)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for err, want := range map[error]wiring.Outcome{
		fmt.Errorf("produce: %w", kerr.NotEnoughReplicas): wiring.Failure,

		kerr.TopicAuthorizationFailed: wiring.Failure,
		kerr.UnknownTopicOrPartition:  wiring.Doubtful,
		kerr.CorruptMessage:           wiring.Doubtful,
		&kerr.Error{Code: 9999}:       wiring.Doubtful,
		kerr.RebalanceInProgress:      wiring.Answer,
		kerr.InvalidRecord:            wiring.Ruined,
		kgo.ErrMaxBuffered:            wiring.Ruined,
		kgo.ErrAborting:               wiring.Ruined,
		errors.New("no topic"):        wiring.Ruined,
		kgo.ErrRecordTimeout:          wiring.Failure,
		context.DeadlineExceeded:      wiring.Failure,
		io.EOF:                        wiring.Failure,
	} {
		require.Equal(t, want, outcomeOf(err), err)
	}
}

func TestReadingSeveralPartitionsFromOneLineOfTheLog(t *testing.T) {
	var found []string
	collect := func(at place, err error) { found = append(found, fmt.Sprint(at, " ", err.(*kerr.Error).Message)) } //nolint:errorlint // they are bare

	eachRetriedBatch(fmt.Sprintf("a.b-1[0{7=>8}, 12{retrying@-1,3(%s)}], c[0{err@-1,1(%s)}, 1{move:2:5@-1,1}, 2{skipped@-1,1(%[1]s)}]",
		kerr.NotEnoughReplicas, kerr.TopicAuthorizationFailed), collect)
	eachStrippedPartition("NOT_LEADER_FOR_PARTITION{a[3]} KAFKA_STORAGE_ERROR{a[0 1] c[2]} fetch made no progress{d[0]}", collect)
	require.Equal(t, []string{
		"topic a.b-1, partition 12 NOT_ENOUGH_REPLICAS", "topic c, partition 1 NOT_LEADER_FOR_PARTITION",
		"topic a, partition 3 NOT_LEADER_FOR_PARTITION",
		"topic a, partition 0 KAFKA_STORAGE_ERROR", "topic a, partition 1 KAFKA_STORAGE_ERROR", "topic c, partition 2 KAFKA_STORAGE_ERROR",
	}, found)
}

// doubtful are the errors that the table leaves to its default, on purpose.
var doubtful = []*kerr.Error{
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
}
