package fleet

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules/peering"
)

// paths is how many different delays one digest has on its way to the other nodes. Each delay costs one timer.
const paths = 4

// view is what one process knows of another node.
type view struct {
	heard   uint32 // the number of that node's latest digest
	inReach bool
}

// message is one digest on its way from a node.
type message struct {
	from   *node
	name   string
	number uint32
	digest *peering.Digest
}

func (n *node) latest() *message {
	if n.last == nil || n.last.number != n.said {
		n.last = &message{n, n.name, n.said, n.process.digest()}
	}
	return n.last
}

func (w *world) connected(a, b *node) bool {
	p := w.Network.Partition
	return a != b && (!p.Has(w.now()) || a.index < p.First == (b.index < p.First))
}

// receive keeps the order of a node's digests, as memberlist does.
func (n *node) receive(m *message) {
	v := &m.from.seenBy[n.index]
	if m.number > v.heard || m.number == v.heard && !v.inReach {
		*v = view{m.number, true}
		n.process.hear(m)
	}
}

// hasNews sends the process's digest once its present step is over.
func (n *node) hasNews() {
	if n.world.Network == nil || n.sending {
		return
	}
	n.sending = true
	n.world.engine.Once(0, func() {
		n.sending = false
		if n.process != nil {
			n.said++
			n.send(n.latest())
		}
	})
}

func (n *node) send(m *message) {
	w := n.world
	var by [paths + 1][]*node // the receivers on each path; the last list has the receivers that lose the digest
	for _, to := range w.nodes {
		if to.process == nil || !n.seenBy[to.index].inReach {
			continue
		}
		path, lost := w.random.IntN(paths), w.random.Float64() < w.Network.Loss
		if lost {
			path = paths
		}
		by[path] = append(by[path], to)
	}
	for path, receivers := range by {
		if len(receivers) == 0 {
			continue
		}
		delay := w.Network.Delay
		if path < paths {
			delay = w.upTo(delay)
		}
		w.engine.Once(delay, func() {
			m := m
			if path == paths && n.process != nil { // if the sender has ended, the peers that did get the digest pass it on
				m = n.latest()
			}
			for _, to := range receivers {
				if to.process != nil && n.seenBy[to.index].inReach && w.connected(n, to) {
					to.receive(m)
				}
			}
		})
	}
}

// join has a new process and the others find each other.
func (n *node) join() {
	w := n.world
	if w.Network == nil {
		return
	}
	n.said++
	for _, other := range w.nodes {
		other.seenBy[n.index] = view{}
	}
	n.inThisRun(w.Network.Find, n.meet)
}

func (n *node) meet() {
	own := n.latest()
	for _, other := range n.world.nodes {
		if other.process != nil && n.world.connected(n, other) {
			other.receive(own)
			n.receive(other.latest())
		}
	}
}

// fallSilent has the others give up a process that has ended, unless they have heard from its successor by then.
func (n *node) fallSilent() {
	w := n.world
	if w.Network == nil {
		return
	}
	name, last := n.name, n.said
	w.engine.Once(w.Network.Detect, func() {
		for _, other := range w.nodes {
			switch {
			case other.process == nil || other == n:
			case n.seenBy[other.index].heard <= last:
				other.giveUp(n, name)
			case name != n.name:
				other.process.lose(name)
			}
		}
	})
}

func (n *node) giveUp(other *node, name string) {
	other.seenBy[n.index].inReach = false
	n.process.lose(name)
}

func (w *world) schedulePartition() {
	if w.Network == nil || w.Network.Partition.To == 0 {
		return
	}
	eachRunning := func(at time.Duration, do func(*node)) {
		w.engine.Once(at, func() {
			for _, n := range w.nodes {
				if n.process != nil {
					do(n)
				}
			}
		})
	}
	eachRunning(w.Network.Partition.From+w.Network.Detect, func(n *node) {
		for _, other := range w.nodes {
			if other != n && !w.connected(n, other) {
				n.giveUp(other, other.name)
			}
		}
	})
	eachRunning(w.Network.Partition.To+w.Network.Find, (*node).meet)
}
