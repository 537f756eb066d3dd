package waitgraph

import (
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// storeEnd is what the stores say about one goroutine: that it is in a call, or that its last call was refused.
// It returns the zero end if they say nothing.
func (w *walk) storeEnd(s *step) (found end) {
	wait := s.Stack.Wait
	failed, hasFailed := w.errors[s.ID]
	// Code that retries does not wait on a lock in between, and an error from before the work began is not the work's.
	if hasFailed && s.ID != 0 && wait != OnLock && (s.work == nil || failed.At >= s.work.Began-2*w.Tick) {
		found = failed.end()
		if found.kind == messages.FindingOutside {
			return found
		}
	}
	if w.work.Store != "" && (s.call == w.work.Store || s.call == "") {
		return found // this walk is to find out where such calls really wait
	}
	// A call that a driver's hook began stays open while the host reads its rows, and the host may deadlock meanwhile.
	if !s.Stack.InCall && !wait.outward() {
		return found
	}
	for _, store := range w.Stores {
		switch {
		case store.Path == s.call:
			return w.inCallTo(store)
		case s.call == "" && w.mayBeCalling(s, store):
			// In a flood, calls are counted but their goroutines are not recorded.
			if guess := w.inCallTo(store); guess.kind == messages.FindingOutside || found.kind == "" && guess.kind != messages.FindingInside {
				found = guess
			}
		}
	}
	if found.kind == "" && s.Stack.InCall {
		return end{kind: messages.FindingUnclear, doing: "is in a call that does not return"}
	}
	return found
}

func (w *walk) mayBeCalling(s *step, store *Store) bool {
	mayUse := s.Stack.InCall || s.Stack.Wait == OnNetwork && (store.Dependency || slices.Contains(w.Declared, store.Path))
	return mayUse && store.hasCallBetween(w.work.Since-w.Timeout/3, w.Now)
}

// inCallTo is the end of a chain at a call that does not return.
func (w *walk) inCallTo(store *Store) end {
	refused := slices.IndexFunc(store.Errors, func(e CallError) bool { return !e.Doubtful && w.Now-e.At < w.Timeout })
	switch confirms := fmt.Sprintf("is in a call, and %q confirms that %s", store.Name, store.Server.Fact); {
	case store.Failing:
		return end{kind: messages.FindingOutside, store: store, doing: fmt.Sprintf("waits for %q, which does not answer", store.Name)}
	case store.Server.Kind == messages.FindingOutside, store.Server.Kind == messages.FindingInside:
		return end{kind: store.Server.Kind, store: store, doing: confirms}
	case refused >= 0:
		return storeError{store.Errors[refused], store}.end()
	default:
		return end{kind: messages.FindingUnclear, store: store, doing: fmt.Sprintf("waits for a call to %q that does not return", store.Name)}
	}
}

func (e storeError) end() end {
	if e.Doubtful {
		return end{kind: messages.FindingUnclear, store: e.store, doing: fmt.Sprintf("waits while %q returns only errors for %q", e.store.Name, e.Operation)}
	}
	return end{kind: messages.FindingOutside, store: e.store, doing: fmt.Sprintf("waits while %q is refusing %q", e.store.Name, e.Operation)}
}
