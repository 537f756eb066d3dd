package redishealth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

type reply string

func (r reply) Error() string { return string(r) }
func (reply) RedisError()     {}

func TestEachErrorHasItsOutcome(t *testing.T) {
	for want, errs := range map[wiring.Outcome][]error{
		wiring.Failure: {
			reply("LOADING Redis is loading the dataset in memory"), reply("BUSY Redis is busy running a script."),
			reply("OOM command not allowed when used memory > 'maxmemory'."), reply("MISCONF Errors writing to the AOF file: x"),
			reply("READONLY You can't write against a read only replica."), reply("MASTERDOWN Link with MASTER is down"),
			reply("NOMASTERLINK Can't SYNC"), reply("NOREPLICAS Not enough good replicas to write."), reply("IOERR error or timeout"),
			reply("CLUSTERDOWN Hash slot not served"), reply("TRYAGAIN Multiple keys"), reply("MOVED 1 a:1"), reply("ASK 1 a:1"),
			reply("NOAUTH Authentication required."), reply("WRONGPASS invalid"), reply("NOPERM this user"), reply("DENIED Redis is running"),
			reply("ERR max number of clients reached"), reply("UNBLOCKED force unblock from blocking operation, instance state changed"),
			reply("EXECABORT Transaction discarded because of: OOM command not allowed"),
			reply("ERR Error running script (call to f_1): @user_script:1: @user_script: 1: -READONLY You can't write"),
			io.EOF, &net.OpError{Op: "dial", Err: io.EOF}, context.DeadlineExceeded, redis.ErrClusterTopologyUnhealthy,
			errors.New("redis: all sentinels specified in configuration are unreachable"),
		},
		wiring.Answer: {
			redis.Nil, redis.TxFailedErr, reply("WRONGTYPE Operation against a key"), reply("BUSYKEY Target key name already exists."),
			reply("BUSYGROUP Consumer Group name already exists"), reply("ERR syntax error"), reply("ERR no such key"),
			reply("ERR value is not an integer or out of range"), reply("ERR wrong number of arguments for 'get' command"),
			reply("ERR invalid expire time in 'set' command"), reply("ERR The ID specified in XADD is equal or smaller"),
		},
		wiring.Doubtful: {
			reply("ERR unknown command 'json.get'"), reply("NOGROUP No such key 'a' or consumer group 'b'"), reply("ERR Function not found"),
			reply("ERR user_script:1: attempt to index a nil value"), reply("UNBLOCKED the stream key no longer exists"),
			errors.New("circuit breaker is open"), fmt.Errorf("redis: Conn is in a bad state: %w", io.EOF),
		},
		wiring.Ruined: {
			redis.ErrPoolTimeout, redis.ErrPoolExhausted, redis.ErrClosed, redis.ErrCrossSlot, redis.ErrNoScript, context.Canceled,
			reply("EXECABORT Transaction discarded because of previous errors."), reply("ERR Protocol error: invalid bulk length"),
		},
	} {
		for _, err := range errs {
			assert.Equal(t, want, judge(err), "%v", err)
		}
	}
}
