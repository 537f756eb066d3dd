package natshealth

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

func outcomeOfServers(id server.ErrorIdentifier) wiring.Outcome {
	defined := server.ApiErrors[id]
	return outcomeOf(fmt.Errorf("nats: %w", &jetstream.APIError{Code: defined.Code, ErrorCode: jetstream.ErrorCode(id), Description: defined.Description}))
}

func TestTheTableCoversTheServersWholeList(t *testing.T) {
	require.Len(t, server.ApiErrors, 227, "the server has new errors: see whether a publish or a read can get them")
	seen := map[jetstream.ErrorCode]bool{}
	for _, codes := range replies {
		for _, code := range codes {
			require.Contains(t, server.ApiErrors, server.ErrorIdentifier(code))
			require.False(t, seen[code], "%d has two outcomes", code)
			seen[code] = true
		}
	}
	// A publish or a read can get these, and their status alone makes them doubtful.
	for _, id := range []server.ErrorIdentifier{10060, 10166, 10168, 10172, 10174, 10176, 10180, 10185, 10188, 10205, 10208} {
		require.Equal(t, wiring.Doubtful, outcomeOfServers(id), server.ApiErrors[id].Description)
	}

	var answers, excused, failures []server.ErrorIdentifier // the last two against their status
	for id, defined := range server.ApiErrors {
		switch outcome, serversFault := outcomeOfServers(id), defined.Code >= 500 || defined.Code == 429; {
		case outcome == wiring.Answer:
			answers = append(answers, id)
		case serversFault && outcome != wiring.Failure:
			excused = append(excused, id)
		case !serversFault && outcome == wiring.Failure:
			failures = append(failures, id)
		}
	}
	require.ElementsMatch(t, []server.ErrorIdentifier{
		server.JSNoMessageFoundErr, server.JSSequenceNotFoundErrF, server.JSStreamSequenceNotMatchErr, server.JSStreamWrongLastMsgIDErrF,
		server.JSStreamWrongLastSequenceErrF, server.JSStreamWrongLastSequenceConstantErr, server.JSStreamDuplicateMessageConflict,
		server.JSStreamExpectedLastSeqPerSubjectNotReady,
	}, answers)
	require.ElementsMatch(t, []server.ErrorIdentifier{server.JSStreamRollupFailedF}, excused)
	require.ElementsMatch(t, []server.ErrorIdentifier{
		server.JSAccountResourcesExceededErr, server.JSNoLimitsErr, server.JSStreamSealedErr, server.JSStreamNotFoundErr,
	}, failures)
}

func TestErrorsThatAreNotTheServersOwn(t *testing.T) {
	for err, want := range map[error]wiring.Outcome{
		&jetstream.APIError{Code: 429}:                   wiring.Failure,
		&jetstream.APIError{Code: 400, ErrorCode: 19999}: wiring.Doubtful,
		context.DeadlineExceeded:                         wiring.Failure,
		nats.ErrNoResponders:                             wiring.Failure,
		nats.ErrReconnectBufExceeded:                     wiring.Failure,
		jetstream.ErrInvalidJSAck:                        wiring.Failure,
		jetstream.ErrTooManyStalledMsgs:                  wiring.Ruined,
		jetstream.ErrKeyExists:                           wiring.Answer,
	} {
		require.Equal(t, want, outcomeOf(err), err)
	}
}
