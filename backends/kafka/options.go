package kafka

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// TopicOptions passes options such as [actors.Override] to each topic.
func TopicOptions(opts ...actors.ComponentOption) backends.Option {
	return func(c *wiring.Config) { c.Topic = append(c.Topic, opts...) }
}

// SubscriptionOptions passes options such as [actors.Override] to each subscription.
func SubscriptionOptions(opts ...actors.ComponentOption) backends.Option {
	return func(c *wiring.Config) { c.Subscription = append(c.Subscription, opts...) }
}

// TopicPrefix puts a prefix before each topic's name in the report. It is for a node that reads one topic in two
// groups.
func TopicPrefix(prefix string) backends.Option {
	return func(c *wiring.Config) { c.TopicPrefix = prefix }
}

func checkBroker(address string) error {
	if strings.ContainsAny(address, "/@ \t\r\n\"'") {
		return errors.New("a broker is host:port, with no scheme or credentials: use kgo.DialTLS and kgo.SASL")
	}
	return connstring.CheckHostPort(address)
}

// settings are what must be known of the host's options before its client is built.
type settings struct {
	logger     kgo.Logger // nil if there is none
	group      string
	topics     []string
	regex      bool
	onAssigned func(context.Context, *kgo.Client, map[string][]int32)
	// fromStart says that a partition with no commit is known to be read from its first record.
	fromStart     bool
	readCommitted bool
}

// inspect reads the host's options, which only a client can do. So it builds a client, and ends that client's goroutine
// in the first hook. By then no hook of the host's has seen the client, it has started nothing, and it has not wrapped
// the host's callbacks.
func inspect(driverOpts []kgo.Opt) (found settings, err error) {
	read := onNewClient(func(client *kgo.Client) {
		found.read(client)
		runtime.Goexit()
	})
	var building sync.WaitGroup
	building.Go(func() {
		_, err = kgo.NewClient(slices.Concat([]kgo.Opt{kgo.WithHooks(read)}, driverOpts, []kgo.Opt{kgo.WithContext(context.Background())})...)
	})
	building.Wait()
	if err == nil && found.group != "" && found.regex {
		err = errors.New("kgo.ConsumeRegex cannot be watched: name the group's topics")
	}
	return found, err
}

type onNewClient func(*kgo.Client)

func (hook onNewClient) OnNewClient(client *kgo.Client) { hook(client) }

func (s *settings) read(client *kgo.Client) {
	const logStart = -2 // the offset that means "from the first record" in Kafka's protocol
	s.logger, _ = client.OptValue(kgo.WithLogger).(kgo.Logger)
	s.group, _ = client.OptValue(kgo.ConsumerGroup).(string)
	s.topics, _ = client.OptValue(kgo.ConsumeTopics).([]string)
	s.regex, _ = client.OptValue(kgo.ConsumeRegex).(bool)
	s.onAssigned, _ = client.OptValue(kgo.OnPartitionsAssigned).(func(context.Context, *kgo.Client, map[string][]int32))
	s.readCommitted = client.OptValue(kgo.FetchIsolationLevel) == int8(1)
	start, _ := client.OptValue(kgo.ConsumeStartOffset).(kgo.Offset)
	adjust, _ := client.OptValue(kgo.AdjustFetchOffsetsFn).(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error))
	s.fromStart = start.EpochOffset().Offset == logStart && adjust == nil
}
