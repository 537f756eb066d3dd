package hostcall

import "sync"

// Outlet feeds the host's code one item at a time, on a goroutine that exists only while there are
// items. If that code blocks, the oldest items are dropped.
type Outlet[T any] struct {
	name    Name
	calls   *Calls
	deliver func(item T, lost int)

	mu sync.Mutex // guards the rest
	// A flood of routine items can neither delay an urgent one nor push it out.
	urgent, routine lane[T]
	draining        bool
	closed          bool
}

type lane[T any] struct {
	capacity int // by weight; one item is kept whatever it weighs
	weight   int
	items    []weighed[T]
	lost     int
}

type weighed[T any] struct {
	item   T
	weight int
}

func (l *lane[T]) push(item T, weight int) {
	for len(l.items) > 0 && l.weight+weight > l.capacity {
		l.pop()
		l.lost++
	}
	l.items, l.weight = append(l.items, weighed[T]{item, weight}), l.weight+weight
}

func (l *lane[T]) pop() T {
	first := l.items[0]
	l.items[0] = weighed[T]{}
	l.items, l.weight = l.items[1:], l.weight-first.weight
	return first.item
}

// NewOutlet returns an outlet whose urgent and routine lanes hold the given weights. With each item, deliver is told
// how many items were dropped before it.
func NewOutlet[T any](calls *Calls, name Name, urgent, routine int, deliver func(item T, lost int)) *Outlet[T] {
	return &Outlet[T]{name: name, calls: calls, deliver: deliver, urgent: lane[T]{capacity: urgent}, routine: lane[T]{capacity: routine}}
}

// PushUrgent queues an item that is delivered before any routine item. It never blocks.
func (o *Outlet[T]) PushUrgent(item T) { o.push(&o.urgent, item, 1) }

// PushRoutine queues an item that takes up weight in the routine lane. It never blocks.
func (o *Outlet[T]) PushRoutine(item T, weight int) { o.push(&o.routine, item, weight) }

func (o *Outlet[T]) push(to *lane[T], item T, weight int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	to.push(item, weight)
	if !o.draining {
		o.draining = true
		o.calls.Run(o.name, o.drain)
	}
}

func (o *Outlet[T]) drain() {
	emptied := false
	defer func() {
		if !emptied { // a panic or runtime.Goexit took this goroutine
			o.calls.Run(o.name, o.drain)
		}
	}()
	for item, lost, ok := o.next(); ok; item, lost, ok = o.next() {
		o.deliver(item, lost)
	}
	emptied = true
}

func (o *Outlet[T]) next() (item T, lost int, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, from := range [...]*lane[T]{&o.urgent, &o.routine} {
		if len(from.items) > 0 {
			lost, from.lost = from.lost, 0
			return from.pop(), lost, true
		}
	}
	o.draining = false
	return item, 0, false
}

// Close drops the items that are waiting, and every item that is pushed later.
func (o *Outlet[T]) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed, o.urgent.items, o.routine.items = true, nil, nil
}
