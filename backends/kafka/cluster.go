package kafka

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

// spareRoutes is how many brokers a probe tries beside the seeds. The seeds may have left a cluster that is sound.
const spareRoutes = 4

// cluster makes the runtime's own clients, which reach the brokers as the host's does.
type cluster struct {
	seeds []string
	spare atomic.Pointer[[]string] // the other brokers, as of the latest probe

	built chan struct{} // closed once host and opts are set
	host  *kgo.Client
	opts  []kgo.Opt

	mu     sync.Mutex
	reader *kgo.Client // nil until it is needed
	closed bool
}

// borrowed hides a mechanism's Close, which is the host's to call.
type borrowed struct{ sasl.Mechanism }

func (c *cluster) imitate(host *kgo.Client) {
	dial, _ := host.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error)) // with TLS, if any
	id, _ := host.OptValue(kgo.ClientID).(string)
	versions, _ := host.OptValue(kgo.MaxVersions).(*kversion.Versions)
	overhead, _ := host.OptValue(kgo.RequestTimeoutOverhead).(time.Duration)
	c.opts = []kgo.Opt{
		kgo.Dialer(dial), kgo.ClientID(id), kgo.MaxVersions(versions), kgo.RequestTimeoutOverhead(overhead),
		kgo.DisableClientMetrics(), kgo.RequestRetries(1),
	}
	mechanisms, _ := host.OptValue(kgo.SASL).([]sasl.Mechanism)
	for _, mechanism := range mechanisms {
		c.opts = append(c.opts, kgo.SASL(borrowed{mechanism}))
	}
	c.host = host
	close(c.built)
}

func (c *cluster) newClient(seeds ...string) (*kgo.Client, error) {
	return kgo.NewClient(append(slices.Clip(c.opts), kgo.SeedBrokers(seeds...))...)
}

func (c *cluster) routes() []probe.Dial {
	spare := slices.Clone(*cmp.Or(c.spare.Load(), new([]string)))
	rand.Shuffle(len(spare), func(i, j int) { spare[i], spare[j] = spare[j], spare[i] })
	return probe.Routes(slices.Concat(c.seeds, spare[:min(len(spare), spareRoutes)]), c.dial)
}

func (c *cluster) dial(ctx context.Context, broker string) (probe.Conn, error) {
	select {
	case <-c.built:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	client, err := c.newClient(broker)
	if err != nil {
		return nil, err
	}
	return probeConn{Client: client, cluster: c}, nil
}

// sharedClient returns the client for every request of the runtime's other than the probe.
func (c *cluster) sharedClient() (client *kgo.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	if c.reader == nil {
		c.reader, err = c.newClient(c.seeds...)
	}
	return c.reader, err
}

func (c *cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reader != nil {
		c.reader.Close()
	}
	c.reader, c.closed = nil, true
}

type probeConn struct {
	*kgo.Client
	cluster *cluster
}

func (p probeConn) Ping(ctx context.Context) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for them all
	reply, err := request.RequestWith(ctx, p.SeedBrokers()[0])
	if err != nil {
		return err
	}
	if len(reply.Brokers) == 0 {
		return errors.New("the broker knows of no live broker")
	}
	brokers := make([]string, len(reply.Brokers))
	for i, broker := range reply.Brokers {
		brokers[i] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	spare := slices.DeleteFunc(brokers, func(broker string) bool { return slices.Contains(p.cluster.seeds, broker) })
	p.cluster.spare.Store(&spare)
	return nil
}
