package natshealth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// replies has each of JetStream's error codes that a publish or a read can get, unless its status is 429
// or from 500 up and it means a failure, as such a status otherwise does. Any other code belongs to
// administration, which is not recorded, or is new. It is doubtful: a status of 400 proves nothing.
var replies = map[jetstream.ErrorCode]wiring.Outcome{
	10037: wiring.Answer, // no message found
	10043: wiring.Answer, // sequence not found
	10063: wiring.Answer, // expected stream sequence does not match (503)
	10070: wiring.Answer, // wrong last message id
	10071: wiring.Answer, // wrong last sequence
	10164: wiring.Answer, // the same, from a cluster
	10158: wiring.Answer, // a message with this id is being stored
	10163: wiring.Answer, // a write to this subject is under way (503)

	10002: wiring.Failure, // the account's limits are used up (400)
	10120: wiring.Failure, // the account has no limits for this tier (400)
	10109: wiring.Failure, // the stream is sealed (400)
	10059: wiring.Failure, // stream not found (404)

	10003: wiring.Ruined, // bad request
	10025: wiring.Ruined, // invalid JSON
	10054: wiring.Ruined, // the message is too large for the stream
	10097: wiring.Ruined, // so is its header
	10165: wiring.Ruined, // invalid TTL
	10169: wiring.Ruined, // a counter's message has no increment
	10170: wiring.Ruined, // or has a payload
	10171: wiring.Ruined, // or an invalid increment
	10175: wiring.Ruined, // an atomic batch lacks a sequence
	10177: wiring.Ruined, // or has a header that it may not
	10179: wiring.Ruined, // or an invalid id
	10199: wiring.Ruined, // or is too large
	10200: wiring.Ruined, // or has an invalid commit
	10201: wiring.Ruined, // or a message twice
	10206: wiring.Ruined, // a fast batch has an invalid pattern
	10207: wiring.Ruined, // or id
	10189: wiring.Ruined, // a schedule has an invalid pattern
	10190: wiring.Ruined, // or target
	10191: wiring.Ruined, // or TTL
	10192: wiring.Ruined, // or rollup
	10203: wiring.Ruined, // or source
	10212: wiring.Ruined, // or scheduler
	10223: wiring.Ruined, // or time zone
	10193: wiring.Ruined, // an expected subject comes with no sequence
	10227: wiring.Ruined, // a header that only a source may set

	// The caller and the stream's setup disagree, and either may be wrong.
	10060: wiring.Doubtful, // another stream than the expected one has the subject
	10111: wiring.Doubtful, // a rollup is not permitted, or is invalid (500)
	10166: wiring.Doubtful, // TTLs are disabled
	10168: wiring.Doubtful, // counters are
	10174: wiring.Doubtful, // atomic batches are
	10205: wiring.Doubtful, // fast batches are
	10188: wiring.Doubtful, // schedules are
	10172: wiring.Doubtful, // the counter is broken
	10176: wiring.Doubtful, // a batch is incomplete
	10208: wiring.Doubtful, // or unknown
	10180: wiring.Doubtful, // the stream has not reached the sequence that the reader needs
	10185: wiring.Doubtful, // the server is older than the caller requires
}

// codeStoreFailed is a failure, but for two causes that only its text tells.
const codeStoreFailed jetstream.ErrorCode = 10077

// driverErrors are those of the driver's own that are no failure.
var driverErrors = []struct {
	outcome wiring.Outcome
	errs    []error
}{
	{wiring.Answer, []error{jetstream.ErrKeyNotFound, jetstream.ErrKeyDeleted, jetstream.ErrMsgNotFound}},
	// No stream has the subject, or its stream is away. The probe tells which.
	{wiring.Doubtful, []error{jetstream.ErrNoStreamResponse}},
	// The call never left the process, or the host itself ended it.
	{wiring.Ruined, []error{
		jetstream.ErrInvalidKey, jetstream.ErrInvalidOption, jetstream.ErrInvalidSubject, jetstream.ErrTTLOnDeleteNotSupported,
		jetstream.ErrAsyncPublishReplySubjectSet, jetstream.ErrTooManyStalledMsgs, jetstream.ErrJetStreamPublisherClosed,
		nats.ErrBadSubject, nats.ErrBadHeaderMsg, nats.ErrMaxPayload, nats.ErrInvalidMsg, nats.ErrConnectionDraining,
	}},
}

func outcomeOf(err error) wiring.Outcome {
	if err == nil {
		return wiring.Answer
	}
	for _, row := range driverErrors {
		for _, known := range row.errs {
			if errors.Is(err, known) {
				return row.outcome
			}
		}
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
	outcome, listed := replies[reply.ErrorCode]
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
