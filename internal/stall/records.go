package stall

import (
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// maxRecords bounds the sources of work whose longest standstills are kept.
const maxRecords = 1024

// records keeps the longest standstills for the advice. The meters cannot, since some exist only while work stands still.
type records struct {
	mu   sync.Mutex // guards work
	work []rules.WorkRecord
}

func (b *Board) noteEnded(m *Meter, ended rules.LongestStill) {
	r := &b.records
	r.mu.Lock()
	defer r.mu.Unlock()
	record := rules.NewWorkRecord(m.work.Kind, m.work.Name, ended, m.rule.StallLimits, *b.config.Options())
	if i := slices.IndexFunc(r.work, func(w rules.WorkRecord) bool { return w.Kind == record.Kind && w.Source == record.Source }); i >= 0 {
		record.LongestStill = ended.Longer(r.work[i].LongestStill)
		r.work[i] = record
	} else if len(r.work) < maxRecords {
		r.work = append(r.work, record)
	}
}

// RecordedStore is a store that remembers its longest outage.
type RecordedStore interface {
	// Record returns what the store remembers. It takes the mutex of the store's cell.
	Record() rules.StoreRecord
}

// Advice proposes thresholds. The caller holds no cell's mutex.
func (b *Board) Advice() messages.Advice {
	var stores []rules.StoreRecord
	for c := range b.config.Components.Components() {
		if store, ok := c.(RecordedStore); ok {
			stores = append(stores, store.Record())
		}
	}
	b.records.mu.Lock()
	work := slices.Clone(b.records.work)
	b.records.mu.Unlock()
	advice := rules.Advise(*b.config.Options(), b.config.Node.Watched(), work, stores)
	advice.Node = b.config.Node.ID()
	return advice
}
