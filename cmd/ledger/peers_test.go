package main

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	drillLength = 36 * time.Second
	// usualRestart is what the drill allows a ledger for its start. More than that is the machine's, and not the peers'.
	usualRestart = 2 * time.Second
)

func awaitPeers(l *ledger.Ledger, count int) {
	l.AwaitReport(fmt.Sprint(count, " peers"), func(report *messages.Report) bool {
		return details[*messages.PeersDetails](report, messages.PathPeers).InReach.Count == count
	})
}

func TestNoWordOfAMistakeInTheGossipIsMasked(t *testing.T) {
	err := flags{gossip: "127.0.0.1:0", join: []string{"127.0.0.1"}}.checkGossip()
	require.ErrorContains(t, err, "the address to join")
	assert.Equal(t, err.Error(), text.Mask(err.Error()))
}

// deadlocked is four ledgers that share nothing but their gossip, each with a supervisor. The first knows no seed.
type deadlocked struct {
	ledgers []*ledger.Ledger
	began   time.Time

	mu                       sync.Mutex // guards the rest
	restarts, down, mostDown int
	slowness                 time.Duration
}

func deadlockFour(t *testing.T) *deadlocked {
	d := &deadlocked{}
	var seed []string
	for n := range 4 {
		address := testkit.FreeGossipAddr(t).String()
		args := append([]string{"--id", memberID(n), "--traffic", "0", "--gossip", address}, seed...)
		d.ledgers = append(d.ledgers, ledger.Start(t, ledger.Config{Options: "stallTimeout: 3s", Args: args}))
		if n == 0 {
			seed = []string{"--join", address}
		}
	}
	for _, l := range d.ledgers {
		awaitPeers(l, 3)
	}
	d.began = time.Now()
	for _, l := range d.ledgers {
		l.SetFault("actor-deadlock")
	}
	return d
}

// restartAtFailure reports whether the ledger failed /livez before a time, and was restarted.
func (d *deadlocked) restartAtFailure(l *ledger.Ledger, end func(*testkit.Process), before time.Duration) bool {
	for ; time.Since(d.began) < before; time.Sleep(100 * time.Millisecond) {
		if status, _ := l.Get("/livez"); status != http.StatusServiceUnavailable {
			continue
		}
		failed := time.Now()
		d.mu.Lock()
		d.restarts, d.down, d.mostDown = d.restarts+1, d.down+1, max(d.mostDown, d.down+1)
		d.mu.Unlock()
		end(l.Process)
		<-l.Done()
		l.Restart()
		l.AwaitStatus("/readyz", http.StatusOK)
		d.mu.Lock()
		d.down, d.slowness = d.down-1, d.slowness+max(time.Since(failed)-usualRestart, 0)
		d.mu.Unlock()
		return true
	}
	return false
}

func (d *deadlocked) supervise(each func(*ledger.Ledger)) {
	var supervisors sync.WaitGroup
	for _, l := range d.ledgers {
		supervisors.Go(func() { each(l) })
	}
	supervisors.Wait()
}

func TestDrillADeadlockOnFourPeers(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"that comes back with each start": func(t *testing.T) {
			testkit.OnlyInSoak(t) // it takes 36s, and the simulated fleets prove the same
			d := deadlockFour(t)
			d.supervise(func(l *ledger.Ledger) {
				for d.restartAtFailure(l, (*testkit.Process).Kill, drillLength) {
					l.SetFault("actor-deadlock")
				}
			})
			t.Log(d.restarts, "restarts")
			assert.Positive(t, d.restarts)
			assert.LessOrEqual(t, d.restarts, 3)
		},
		"that a restart cures": func(t *testing.T) {
			d := deadlockFour(t)
			d.supervise(func(l *ledger.Ledger) { d.restartAtFailure(l, (*testkit.Process).Terminate, 3*drillLength) })
			took := time.Since(d.began)
			t.Logf("cured in %s, with %d down at once, and %s lost to slow starts", took, d.mostDown, d.slowness)
			assert.Equal(t, 4, d.restarts)
			assert.Less(t, took-d.slowness, drillLength)
			assert.LessOrEqual(t, d.mostDown, 2)
			for _, l := range d.ledgers {
				awaitPeers(l, 3)
				l.AwaitReason(messages.PathLiveness, "")
			}
		},
	}, func(t *testing.T, _ string, drill func(*testing.T)) { drill(t) })
}
