package faults

import (
	"context"
	"time"
)

// exportPause is the time between two reads of an export.
const exportPause = 100 * time.Millisecond

// startExport starts a run that is long and healthy. It lasts until the fault is cleared.
func (f *Faults) startExport() {
	f.export.Shut()
	cleared := f.export.Opened()
	go func() {
		_ = f.Export(context.Background(), func(ctx context.Context) error {
			for {
				_, _ = f.Store.Balance(ctx, f.OwnAccount()) // the store's own component shows a read that fails
				select {
				case <-cleared:
					return nil
				case <-time.After(exportPause):
				}
			}
		})
	}()
}
