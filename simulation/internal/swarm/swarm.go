package swarm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The limits of a seed's duration. A run of MaxDuration, at the shortest tick, is still within a scenario's limits.
const (
	MinDuration = time.Minute
	MaxDuration = 12 * time.Hour
)

// Config says which seeds to run.
type Config struct {
	From, Seeds uint64
	Duration    time.Duration // in which each seed's faults fall; the recovery comes after it
	FailFast    bool          // start no seed after one has failed
	// Progress, unless nil, is called after each seed, and never twice at once.
	Progress func(passed, failed int)
}

// Result is what a swarm found and covered.
type Result struct {
	Passed   int
	Failures []Outcome // by seed
	// How many seeds reached each fault, each reason and each kind of stall.
	Faults  map[string]int
	Reasons map[messages.Reason]int
	Stalls  map[messages.StallKind]int
}

func checkDuration(d time.Duration) error {
	if d < MinDuration || d > MaxDuration {
		return fmt.Errorf("the duration is %s, and must be from %s to %s", scenario.Format(d), scenario.Format(MinDuration), scenario.Format(MaxDuration))
	}
	return nil
}

func (c Config) check() error {
	switch {
	case c.Seeds == 0:
		return fmt.Errorf("the number of seeds is %d, and must be at least 1", c.Seeds)
	case c.Seeds-1 > math.MaxUint64-c.From:
		return fmt.Errorf("%d seeds from %d pass the last, which is %d", c.Seeds, c.From, uint64(math.MaxUint64))
	}
	return checkDuration(c.Duration)
}

// Run plays the seeds on every core. If ctx ends, Run returns the context's error together with the result so far.
func Run(ctx context.Context, config Config) (Result, error) {
	if err := config.check(); err != nil {
		return Result{}, err
	}
	result := Result{Faults: map[string]int{}, Reasons: map[messages.Reason]int{}, Stalls: map[messages.StallKind]int{}}
	var mu sync.Mutex
	var started atomic.Uint64
	var failed atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for {
				nth := started.Add(1) - 1
				if nth >= config.Seeds || config.FailFast && failed.Load() {
					return nil
				}
				outcome, err := playSeed(ctx, draw(config.From+nth, config.Duration), nil)
				if err != nil {
					return err
				}
				mu.Lock()
				result.add(outcome)
				failed.Store(len(result.Failures) > 0)
				if config.Progress != nil {
					config.Progress(result.Passed, len(result.Failures))
				}
				mu.Unlock()
			}
		})
	}
	err := group.Wait()
	slices.SortFunc(result.Failures, func(a, b Outcome) int { return cmp.Compare(a.Seed, b.Seed) })
	return result, err
}

func (r *Result) add(o Outcome) {
	if o.Violation == nil {
		r.Passed++
	} else {
		r.Failures = append(r.Failures, Outcome{Seed: o.Seed, Violation: o.Violation, InFleet: o.InFleet})
	}
	delete(o.reasons, "")
	count(r.Faults, o.faults)
	count(r.Reasons, o.reasons)
	count(r.Stalls, o.stalls)
}

func count[Name comparable](seeds map[Name]int, reached map[Name]bool) {
	for name := range reached {
		seeds[name]++
	}
}
