package checker

// offerTick is for a pool or a dispatcher. "A queue is long from when a tick does not come straight back until one does."
func (w *work) offerTick() {
	if w.promptTicks++; w.blocked {
		w.promptTicks = 0
	}
	w.keepWhile(&w.behindSince, w.blocked)
}

// mayBeLong is true of a queue that wedged again so soon that no tick found it free.
func (w *work) mayBeLong() bool {
	gaveOut := w.since > w.behindSince
	if w.aged(w.behindSince, w.options.StallTimeout/3-w.tick) && gaveOut && w.blocked || w.longAt != longAgo && w.promptTicks <= 4 {
		w.longAt = w.now
		return true
	}
	w.longAt = longAgo
	return false
}
