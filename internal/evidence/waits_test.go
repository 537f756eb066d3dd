package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

func parkedIn(functions ...string) *waitgraph.Stack {
	var frames []messages.Frame
	for _, function := range functions {
		frames = append(frames, frame(function, "a.go", 1))
	}
	return Observer{}.read(frames, stateParked)
}

func TestAWaitIsKnownByItsFrames(t *testing.T) {
	for _, c := range []struct {
		want      waitgraph.Wait
		functions []string
	}{
		{waitgraph.OnLock, []string{"internal/sync.(*Mutex).lockSlow", "sync.(*Mutex).Lock", "sync.(*Cond).Wait", "main.f"}},
		{waitgraph.OnLock, []string{"sync.(*Mutex).Lock", "database/sql.withLock", "main.f"}},
		{waitgraph.OnSend, []string{"runtime.gopark", "runtime.chansend1", "main.f"}},
		{waitgraph.OnSelect, []string{"runtime.selectgo", "main.f"}},
		{waitgraph.OnReceive, []string{"runtime.selectgo", "io.(*pipe).read", "main.f"}},
		{waitgraph.OnReply, []string{"sync.(*Cond).Wait", protoActor + "/actor.(*Future).wait", "main.f"}},
		{waitgraph.OnConnection, []string{"runtime.selectgo", "database/sql.(*DB).conn", "main.f"}},
		{waitgraph.Sleeping, []string{"runtime.selectgo", "golang.org/x/time/rate.(*Limiter).wait", "main.f"}},
		{waitgraph.OnDisk, []string{"internal/poll.(*FD).Read", "os.(*File).Read", "main.f"}},
		{waitgraph.OnNetwork, []string{"internal/poll.(*FD).Read", "net.(*netFD).Read", "main.f"}},
		{waitgraph.OnNetwork, []string{"runtime.selectgo", "github.com/nats-io/nats%2ego.(*Conn).request", "main.f"}},
		{waitgraph.OnNetwork, []string{"runtime.selectgo", "github.com/nats-io/nats.go/jetstream.(*pullSubscription).Next", "main.f"}},
		{waitgraph.NotUnderstood, []string{"runtime.gopark", "runtime.somethingNew", "main.f"}},
	} {
		assert.Equal(t, c.want, parkedIn(c.functions...).Wait, c.functions)
	}
}

func TestADependencyIsAClientWhileItReadsASocketAndNotWhileItOnlyAccepts(t *testing.T) {
	for socketCall, want := range map[string]waitgraph.Wait{"Read": waitgraph.OnNetwork, "Accept": waitgraph.OnLock} {
		waiter := parkedIn("sync.(*Mutex).Lock", "corp.io/queue/pool.Take", "main.f")
		markClients([]*waitgraph.Stack{waiter, parkedIn("internal/poll.(*FD)."+socketCall, "net.(*netFD).f", "corp.io/queue.loop")})
		assert.Equal(t, want, waiter.Wait, socketCall)
	}
}

func TestAWrappedConnectionDoesNotMakeADriversReaderTheHosts(t *testing.T) {
	read := []string{"internal/poll.(*FD).Read", "net.(*conn).Read", "main.(*meteredConn).Read"}
	assert.False(t, parkedIn(append(read, "corp.io/queue.readLoop")...).HostCode)
	assert.True(t, parkedIn(append(read, "corp.io/queue.Get", "main.refresh")...).HostCode)
}
