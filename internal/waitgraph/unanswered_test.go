package waitgraph

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

func TestAnOldUseOfTheNetworkBlamesTheStoreOnlyIfItsGoroutineMayBePausing(t *testing.T) {
	const later = first + timeout
	probe := Work{Title: "the probe", Sort: Probes, Store: "stores/engine", Goroutine: 1, Began: stopped, Since: stopped}
	for wait, want := range map[Wait]messages.Finding{OnSend: messages.FindingInside, OnReceive: messages.FindingOutside} {
		goroutines := []Goroutine{{ID: 1, Stack: at(OnLock, "engine.read")}, {ID: 2, Stack: at(wait, "engine.flush"), Networked: true}}
		var graph *Graph
		graph = graph.Next(first, first+time.Second, Film{Goroutines: goroutines}, Facts{})
		goroutines[1].Networked = false
		graph = graph.Next(later-time.Second, later, Film{Goroutines: goroutines}, Facts{})

		found, seen := graph.Ask(Question{Now: later, Timeout: timeout, Tick: time.Second}).Blame(probe)
		require.True(t, seen)
		assert.Equal(t, want, found.Kind, found.Fact)
	}
}

func TestADriverThatHasBackedOffSinceTheStartIsNoBystander(t *testing.T) {
	backingOff := at(Sleeping, "driver.connect")
	film := Film{Goroutines: []Goroutine{{ID: 1, Stack: at(OnLock, "driver.ping")}, {ID: 2, Stack: backingOff}}}
	history := History{{At: time.Millisecond, Counts: map[Place]int{backingOff.Place: 1}}}
	var graph *Graph
	inquiry := graph.Next(first, first+time.Second, film, Facts{}).Ask(Question{Now: second, Timeout: timeout, Tick: time.Second, History: history})

	found, seen := inquiry.Blame(Work{Title: "the probe", Sort: Probes, Store: "stores/broker", Goroutine: 1, Since: time.Second})
	require.True(t, seen)
	assert.Equal(t, messages.FindingOutside, found.Kind, found.Fact)
}

func TestARequestThatCameInOverTheNetworkDoesNotHideAStoresDeadlock(t *testing.T) {
	goroutines := []Goroutine{{ID: 1, Stack: at(OnLock, "engine.read")}, {ID: 2, Stack: at(OnReceive, "engine.await"), Networked: true}}
	facts := Facts{Work: []Work{{Title: "a request", Sort: Request, Goroutine: 2, Began: first + time.Millisecond, Since: first + time.Millisecond}}}
	var graph *Graph
	graph = graph.Next(first, first+time.Second, Film{Goroutines: goroutines}, facts)
	goroutines[1].Networked = false
	graph = graph.Next(second-time.Second, second, Film{Goroutines: goroutines}, facts)

	probe := Work{Title: "the probe", Sort: Probes, Store: "stores/engine", Goroutine: 1, Began: stopped, Since: stopped}
	found, seen := graph.Ask(Question{Now: second, Timeout: timeout, Tick: time.Second}).Blame(probe)
	require.True(t, seen)
	assert.Equal(t, messages.FindingInside, found.Kind, found.Fact)
}
