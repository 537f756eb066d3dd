package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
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

// TopicPrefix goes before each name under "topics", for a node that reads one topic in two groups.
func TopicPrefix(prefix string) backends.Option {
	return func(c *wiring.Config) { c.TopicPrefix = prefix }
}

// parseBrokers checks what the driver would take for a host name, and then dial for ever.
func parseBrokers(s string) ([]string, error) {
	var brokers []string
	for broker := range strings.SplitSeq(s, ",") {
		broker = strings.TrimSpace(broker)
		if strings.ContainsAny(broker, "/@ \t\r\n\"'") {
			return nil, errors.New("a broker is host:port, with no scheme or credentials: use kgo.DialTLS and kgo.SASL")
		}
		_, port, err := net.SplitHostPort(broker)
		if err != nil {
			return nil, err
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, fmt.Errorf("invalid port %q", port)
		}
		brokers = append(brokers, broker)
	}
	return brokers, nil
}

// consuming is what the host's options say about its consumer group.
type consuming struct {
	group      string
	topics     []string
	regex      bool
	onAssigned func(context.Context, *kgo.Client, map[string][]int32)
	// fromStart says that a partition with no commit is known to be read from its first record.
	fromStart     bool
	readCommitted bool
}

// settings are what must be known of the host's options before its client is built.
type settings struct {
	consuming
	logger kgo.Logger // nil if there is none
}

// inspect reads the options, which only a client can do. This one ends in its first hook: before any of
// the host's has seen it, before it has started anything, and before it wraps the host's callbacks.
func inspect(driverOpts []kgo.Opt) (found settings, err error) {
	read := onNewClient(func(client *kgo.Client) {
		found.read(client)
		found.logger, _ = client.OptValue(kgo.WithLogger).(kgo.Logger)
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

func (c *consuming) read(client *kgo.Client) {
	const logStart = -2 // in the protocol
	c.group, _ = client.OptValue(kgo.ConsumerGroup).(string)
	c.topics, _ = client.OptValue(kgo.ConsumeTopics).([]string)
	c.regex, _ = client.OptValue(kgo.ConsumeRegex).(bool)
	c.onAssigned, _ = client.OptValue(kgo.OnPartitionsAssigned).(func(context.Context, *kgo.Client, map[string][]int32))
	c.readCommitted = client.OptValue(kgo.FetchIsolationLevel) == int8(1)
	start, _ := client.OptValue(kgo.ConsumeStartOffset).(kgo.Offset)
	adjust, _ := client.OptValue(kgo.AdjustFetchOffsetsFn).(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error))
	c.fromStart = start.EpochOffset().Offset == logStart && adjust == nil
}
