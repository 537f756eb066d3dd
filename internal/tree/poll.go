package tree

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// answerTimeout is how long a poll waits for a cell before it shows that cell's last answer.
	answerTimeout = time.Second
	// spotChecks is how many cells a poll asks although it could do without. The cells take turns, so that an idle
	// cell whose actor is stuck is found in the end.
	spotChecks = 32
)

// Polling reports whether a poll is under way. A new verdict must then bring its account along. A poll waits for its
// slowest cell and asks no cell twice, so the report would otherwise explain a new verdict with old details.
func (t *Tree) Polling() bool { return t.poll.Load() != nil }

func (t *Tree) beginPoll() {
	if t.Polling() {
		return // the next poll begins when the current poll ends
	}
	p := t.nextPoll.Swap(nil)
	if p == nil {
		return
	}
	scheduler := t.config.System.Scheduler
	p.life, p.began = t.config.Runtime.Life(), scheduler.Monotonic()
	if t.config.Runtime.Tracing() {
		p.Answered = map[string]time.Time{}
	}
	p.stopTimer = scheduler.Once(answerTimeout, func() { t.address.Send(wakeup.Func(func() { t.giveUp(p) })) })
	t.poll.Store(p) // before any cell is asked or passed over
	t.polls++
	turn, stride := t.polls, 1+len(t.leaves)/(spotChecks+1)
	eachLeaf(t.sections[:], func(leaf *node) {
		turn++
		if turn%stride == 0 || !leaf.refresh() {
			t.ask(leaf)
		} else {
			t.noteAnswer(leaf)
		}
	})
	t.finishIfAnswered()
}

// refresh brings a leaf's account up to date without a message to its cell, and reports whether it could.
func (n *node) refresh() bool {
	if n.asked {
		return false
	}
	if n.entry.member.Unchanged() {
		return true
	}
	account, ok := n.entry.member.Peek()
	// While a new verdict waits in the aggregator's mailbox, the account would explain a verdict that the leaf lacks.
	if !ok || n.entry.queued.Load() {
		return false
	}
	n.account = account
	return true
}

// ask sends no second question to a cell that still owes an answer. So a stuck cell's mailbox stays bounded, and the
// cell delays only one poll.
func (t *Tree) ask(leaf *node) {
	if !leaf.asked {
		leaf.asked, leaf.awaited = true, true
		t.poll.Load().awaited++
		leaf.entry.member.Ask()
	}
}

// takeAnswer takes the account with which a cell explains a verdict. leaf is nil if the cell has left the tree.
func (t *Tree) takeAnswer(leaf *node, of messages.Verdict, account Account) {
	if leaf == nil {
		return
	}
	leaf.asked = false
	if overtaken := of != leaf.verdict; !overtaken && account.Details != nil {
		leaf.account = account
	}
	t.noteAnswer(leaf)
	t.stopAwaiting(leaf)
	t.finishIfAnswered()
}

func (t *Tree) noteAnswer(leaf *node) {
	if p := t.poll.Load(); p != nil && p.Answered != nil {
		p.Answered[leaf.entry.section.Info().Name] = t.config.Runtime.Wall()
	}
}

func (t *Tree) stopAwaiting(leaf *node) {
	if leaf.awaited {
		leaf.awaited = false
		t.poll.Load().awaited--
	}
}

func (t *Tree) giveUp(p *Poll) {
	if p == t.poll.Load() {
		eachLeaf(t.sections[:], t.stopAwaiting)
		t.finishIfAnswered()
	}
}

func (t *Tree) finishIfAnswered() {
	p := t.poll.Load()
	if p == nil || p.awaited > 0 {
		return
	}
	p.stopTimer()
	t.poll.Store(nil)
	p.Report, p.Components = t.report()
	p.generation = t.generation.Load()
	t.lastPoll.Store(p)
	close(p.done)
	t.beginPoll()
}
