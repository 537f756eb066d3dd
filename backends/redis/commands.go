package redishealth

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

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
