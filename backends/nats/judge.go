package natshealth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// replies has the error codes of JetStream that their status does not judge rightly. For any other code, a status of
// 429 or from 500 up is a failure, and the rest is doubtful: the caller and the stream's setup disagree, and either
// may be wrong. A test checks the server's whole list.
var replies = wiring.Table[jetstream.ErrorCode]{
	wiring.Answer: {
		10037, 10043, // no such message or sequence
		10063, 10070, 10071, 10164, // the last sequence or message id is not the expected one
		10158, 10163, // another write with this id, or to this subject, is under way
	},
	wiring.Failure: {
		10002, 10120, // the account's limits are used up, or it has none for this tier
		10059, 10109, // the stream is missing or sealed
	},
	wiring.Doubtful: {
		10111, // a rollup is not permitted, or is invalid
	},
	wiring.Ruined: {
		10003, 10025, // a bad request, or invalid JSON
		10054, 10097, // the message or its header is too large for the stream
		10165, 10193, 10227, // an invalid TTL, an expected subject with no sequence, a header that only a source may set
		10169, 10170, 10171, // an invalid message for a counter
		10175, 10177, 10179, 10199, 10200, 10201, 10206, 10207, // an invalid batch
		10189, 10190, 10191, 10192, 10203, 10212, 10223, // an invalid schedule
	},
}

// codeStoreFailed is a failure, except for two causes that only the error's text shows.
const codeStoreFailed jetstream.ErrorCode = 10077

// driverErrors are the driver's own errors that are not failures.
var driverErrors = wiring.Table[error]{
	wiring.Answer: {jetstream.ErrKeyNotFound, jetstream.ErrKeyDeleted, jetstream.ErrMsgNotFound},
	// No stream has the subject, or its stream is away. The probe tells which.
	wiring.Doubtful: {jetstream.ErrNoStreamResponse},
	// The call never left the process, or the host itself ended it.
	wiring.Ruined: {
		jetstream.ErrInvalidKey, jetstream.ErrInvalidOption, jetstream.ErrInvalidSubject, jetstream.ErrTTLOnDeleteNotSupported,
		jetstream.ErrAsyncPublishReplySubjectSet, jetstream.ErrTooManyStalledMsgs, jetstream.ErrJetStreamPublisherClosed,
		nats.ErrBadSubject, nats.ErrBadHeaderMsg, nats.ErrMaxPayload, nats.ErrInvalidMsg, nats.ErrConnectionDraining,
	},
}

func outcomeOf(err error) wiring.Outcome {
	if err == nil {
		return wiring.Answer
	}
	if outcome, listed := driverErrors.Find(func(known error) bool { return errors.Is(err, known) }); listed {
		return outcome
	}
	if reply, replied := errors.AsType[*jetstream.APIError](err); replied {
		return outcomeOfReply(reply)
	}
	if text := err.Error(); text == "nats: Bad Request" || text == "nats: Empty Request" { // a direct read has no code
		return wiring.Ruined
	}
	return wiring.Failure
}

func outcomeOfReply(reply *jetstream.APIError) wiring.Outcome {
	outcome, listed := replies.Find(func(code jetstream.ErrorCode) bool { return code == reply.ErrorCode })
	switch {
	case listed:
		return outcome
	case reply.ErrorCode == codeStoreFailed && strings.Contains(reply.Description, "too large"):
		return wiring.Ruined
	case reply.ErrorCode == codeStoreFailed && strings.Contains(reply.Description, "per subject"): // full, or used as a lock
		return wiring.Doubtful
	case reply.Code == http.StatusTooManyRequests, reply.Code >= http.StatusInternalServerError:
		return wiring.Failure
	default:
		return wiring.Doubtful
	}
}
