package watchdog

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/text"
)

type watchdogKey struct{}

// NameHolders lets a backend say which code keeps its pool's connections. The context must be the one with which a tick
// was submitted. The function holders is called for the evidence of a stall. It must not block, and may be nil.
func NameHolders(ctx context.Context, holders func() string) {
	if w, ok := ctx.Value(watchdogKey{}).(*Watchdog); ok && holders != nil {
		w.holders.Store(&holders)
	}
}

func (w *Watchdog) aboutHolders() string {
	holders := w.holders.Load()
	if holders == nil {
		return ""
	}
	said := (*holders)()
	if said == "" {
		return ""
	}
	return " (" + text.Printable(w.Node.Scrub(said)) + ")"
}
