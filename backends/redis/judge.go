package redishealth

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// replies lists the errors that Redis sends, by how they start once "ERR " is dropped. An error that is not listed is
// doubtful, such as an unknown command, a script's error or a missing consumer group.
var replies = wiring.Table[string]{
	wiring.Failure: {
		"LOADING ", "BUSY ", "OOM ", "MISCONF ", "READONLY ", "MASTERDOWN ", "NOMASTERLINK ", "NOREPLICAS ", "IOERR ",
		"CLUSTERDOWN ", "TRYAGAIN ", "MOVED ", "ASK ", "REDIRECT ", // a redirection gets here only if it was not followed
		"NOAUTH ", "WRONGPASS ", "NOPERM ", "DENIED ", "max number of clients",
		"UNBLOCKED force unblock", // the master has become a replica
	},
	wiring.Ruined: {
		"EXECABORT Transaction discarded because of previous errors", // the command that caused it has its own
		"NOSCRIPT ",      // the driver goes on to send the script, and that is the call
		"Protocol error", // such as a value that is too large
		"CROSSSLOT ",
	},
	wiring.Answer: {
		string(redis.Nil), string(redis.TxFailedErr),
		"WRONGTYPE ", "BUSYKEY ", "BUSYGROUP ", "NOTBUSY ", "UNKILLABLE ", "NOPROTO ", "UNBLOCKED client unblocked",
		"syntax error", "wrong number of arguments", "invalid ", "Invalid ", "no such key", "index out of range",
		"value is ", "hash value is ", "increment ", "decrement ", "resulting score is ", "min or max ", "weight value is ",
		"timeout is ", "offset is ", "bit is ", "bit offset is ", "string exceeds maximum", "source and destination ",
		"The ID specified in X", "Number of keys can't", "Error compiling script",
	},
}

// wrappers come before the error that matters: in a transaction, and before Redis 7 in a script.
var wrappers = []string{"EXECABORT Transaction discarded because of: ", ": -"}

func judgeReply(reply string) wiring.Outcome {
	reply = strings.TrimPrefix(reply, "ERR ")
	if outcome := wiring.ByPrefix(replies, reply); outcome != wiring.Doubtful {
		return outcome
	}
	for _, wrapper := range wrappers {
		if _, inner, found := strings.Cut(reply, wrapper); found && judgeReply(inner) == wiring.Failure {
			return wiring.Failure
		}
	}
	return wiring.Doubtful
}

// judge says what the error of a command, or of one attempt at it, shows.
func judge(err error) wiring.Outcome {
	if strings.HasPrefix(err.Error(), "redis: Conn is in a bad state") {
		return wiring.Doubtful // a Conn of the host's repeats its first error for ever, however the server is
	}
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return judgeReply(reply.Error())
	}
	_, network := errors.AsType[net.Error](err)
	switch {
	case noRoom(err), errors.Is(err, redis.ErrClosed), errors.Is(err, context.Canceled), strings.HasPrefix(err.Error(), "redis: can't marshal"):
		return wiring.Ruined
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, redis.ErrClusterTopologyUnhealthy),
		strings.HasPrefix(err.Error(), "redis: all sentinels"), noNodes(err):
		return wiring.Failure
	default: // such as a reply that the command cannot parse, or the host's own limiter
		return wiring.Doubtful
	}
}

func noNodes(err error) bool { return err.Error() == "redis: cluster has no nodes" }

func noRoom(err error) bool {
	return errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrPoolExhausted)
}

// neverSent reports whether the context ended in a wait for a connection or for a retry. On a connection
// the driver returns the socket's error, or wraps the context's.
func neverSent(err error) bool {
	return err == context.DeadlineExceeded || err == context.Canceled //nolint:errorlint // being unwrapped is the sign
}

// role is what a command's outcome can show.
type role uint8

const (
	work role = iota
	// A chore succeeds on a server that can do no work, as between the writes that a replica refuses.
	chore
	// The driver sends these on its own, and their errors come back as those of the host's command.
	drivers
)

func roleOf(command string) role {
	switch command {
	case "hello", "auth", "select", "client", "readonly", "asking", "command", "cluster", "multi", "exec":
		return drivers
	case "ping", "echo", "watch", "unwatch", "discard", "readwrite", "reset", "script", "info", "time", "role":
		return chore
	default:
		return work
	}
}

// blocks reports whether the server may rightly hold its reply back. name is cmd.Name(), which is costly to ask twice.
func blocks(name string, cmd redis.Cmder) bool {
	switch name {
	case "blpop", "brpop", "brpoplpush", "blmove", "blmpop", "bzpopmin", "bzpopmax", "bzmpop", "wait", "waitaof":
		return true
	case "xread", "xreadgroup":
		for _, arg := range cmd.Args() {
			if word, _ := arg.(string); strings.EqualFold(word, "block") {
				return true
			}
		}
	}
	return false
}
