package protocluster

import (
	"math"
	"path"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// askForRestart answers an eviction. If the provider's store may have caused the eviction, every member has been
// evicted, and a new process cannot join until the store is back. So the restart then waits for the store, as a stall
// does.
func (m *Member) askForRestart() {
	waits := m.providerWasInTrouble() && m.stall() == nil
	if !waits {
		m.health.Fatal(messages.Origin{Part: "cluster", Task: "membership"}, ErrEvicted)
	}
}

// providerWasInTrouble looks at past errors, because the news of an eviction comes through the store once the store
// works again. It does not read the report, which lacks a lease store that no group uses.
func (m *Member) providerWasInTrouble() bool {
	window := m.health.Options().FailureWindow
	recent := func(e messages.ErrorEntry) bool {
		return e.Ongoing || !e.InitialConnection && time.Since(e.At) < window // an error from before the store first answered evicted nobody
	}
	return slices.ContainsFunc(m.health.Errors(), func(history messages.ErrorHistory) bool {
		return m.mayBeProviders(history.Path) && slices.ContainsFunc(history.Errors, recent)
	})
}

func (m *Member) mayBeProviders(component string) bool {
	parent, name := path.Split(component)
	onWritePath := parent == messages.PathStores+"/" || parent == "leaseStores/"
	if m.config.provider == nil {
		return onWritePath
	}
	return name == m.config.provider.Name() && (onWritePath || parent == messages.PathSecondaryStores+"/")
}

func (m *Member) stall() (err error) {
	options := []actors.ComponentOption{actors.Critical(), actors.Override(func(o *actors.Options) {
		// The store gets time to settle, and each member adds up to as much again, so that they do not all go at once.
		settle := max(o.StallTimeout/10, 100*time.Millisecond)
		o.StallTimeout = settle + time.Duration(float64(settle)*float64(actors.Weight(m.health.ID(), 0))/math.MaxUint64)
	})}
	if m.config.provider != nil {
		options = append(options, actors.WaitsOn(m.config.provider))
	}
	m.rejoin, err = m.health.AddCondition("rejoin", options...)
	if err != nil {
		return err
	}
	return m.rejoin.Set(down(ReasonEvicted, "The member was evicted while a store was in trouble. It asks for a restart once that store answers."))
}
