package kafka

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// anyPartition is the partition of a place that stands for a whole topic.
const anyPartition = -1

// place is where a refusal came from: a partition, a topic or a broker. The zero place is the whole cluster.
type place struct {
	topic     string
	partition int32
	broker    string
}

func (p place) String() string {
	switch {
	case p.broker != "":
		return "broker " + p.broker
	case p.topic == "":
		return "the cluster"
	case p.partition == anyPartition:
		return "topic " + p.topic
	}
	return fmt.Sprintf("topic %s, partition %d", p.topic, p.partition)
}

// covers reports whether a record of this topic may be waiting there.
func (p place) covers(topic string) bool { return p.topic == "" || p.topic == topic }

type refusal struct {
	at   place
	err  error
	when time.Time
}

func (r refusal) error() error { return fmt.Errorf("%s: %w", r.at, r.err) }

// refusals keeps the latest refusal of each place that the driver is retrying. A refusal stands until its place works,
// or until it is so old that the driver would have tried again.
type refusals struct {
	lapse time.Duration

	some     atomic.Bool // so that a success takes no lock
	mu       sync.Mutex
	standing map[place]refusal
}

// lapseOf returns how long a refusal stands. It allows for the driver's wait for fresh metadata, its back-off and a
// request's timeout.
func lapseOf(client *kgo.Client) time.Duration {
	metadataWait, _ := client.OptValue(kgo.MetadataMinAge).(time.Duration)
	return metadataWait + 30*time.Second
}

// note keeps a refusal, and reports whether it counts. A refusal that may pass counts only if one stood there already.
func (r *refusals) note(at place, err error) (counts bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standing == nil {
		r.standing = map[place]refusal{}
	}
	counts = r.stands(r.standing[at]) || !mayPass(err)
	r.standing[at] = refusal{at, err, time.Now()}
	r.some.Store(true)
	return counts
}

func (r *refusals) stands(candidate refusal) bool { return time.Since(candidate.when) < r.lapse }

func (r *refusals) clear(places ...place) {
	if !r.some.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, at := range places {
		delete(r.standing, at)
	}
	r.some.Store(len(r.standing) > 0)
}

// latest returns the newest refusal that stands and matches.
func (r *refusals) latest(matches func(refusal) bool) (newest refusal, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.standing, func(_ place, candidate refusal) bool { return !r.stands(candidate) })
	for _, candidate := range r.standing {
		if candidate.when.After(newest.when) && matches(candidate) {
			newest, found = candidate, true
		}
	}
	return newest, found
}

// recordRefusal records an error after which the work is still not done, so that it can be no success.
func recordRefusal(operation *actors.Operation, err error) {
	if outcomeOf(err) != wiring.Failure {
		err = actors.Doubtful(err)
	}
	operation.Record(err)
}
