package runtime

import (
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/tree"
	"github.com/nodehealth/nodehealth/messages"
)

// standingAnswer tells whether a cell's last answer to the aggregator is still true.
type standingAnswer struct {
	stands atomic.Bool   // nobody has taken the cell's mutex since, and time alone changes nothing
	errors atomic.Uint64 // the revision of the error history that the answer shows
	news   atomic.Int32  // the messages from Tell that the cell has not handled yet
}

func (a *standingAnswer) withdraw() {
	if a.stands.Load() {
		a.stands.Store(false)
	}
}

// Unchanged implements [tree.Member]. A change shows first in the component's atomics or in the mailbox. It leaves them
// only under the cell's mutex, and taking that mutex clears stands. So stands must be read last. It is also read first,
// because Moved may be called here only for a kind that is Lasting.
func (c *Cell) Unchanged() bool {
	a := &c.answer
	return a.stands.Load() && !c.component.Moved() && a.news.Load() == 0 && !c.address.Awake() &&
		a.errors.Load() == c.errors.Revision() && a.stands.Load()
}

// Ask implements [tree.Member].
func (c *Cell) Ask() { c.address.Send((*question)(c)) }

type question Cell

func (q *question) Run() {
	c := (*Cell)(q)
	var account tree.Account
	defer func() { c.entry.Answer(account) }() // even after a panic, or the cell would never be asked again
	if c.address.Queued() {
		c.Woken() // the wake-up for a report that the host has made may be behind the question
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	account = c.giveAccount()
}

// Peek implements [tree.Member]. Two messages cost several times as much as the details of a lasting kind.
func (c *Cell) Peek() (account tree.Account, ok bool) {
	if !c.kind.Lasting || c.answer.news.Load() > 0 || c.address.Awake() || !c.mu.TryLock() {
		return account, false
	}
	defer c.mu.Unlock()
	defer func() { _ = recover() }() // the cell is then asked, and panics on its own actor, where the panic is logged
	return c.giveAccount(), true
}

// giveAccount needs the cell's mutex.
func (c *Cell) giveAccount() tree.Account {
	c.answer.withdraw()
	c.answer.errors.Store(c.errors.Revision()) // before the details read them
	verdict := c.entry.Verdict()
	account := c.account(c.runtime.Watched(), verdict)
	c.answer.stands.Store(c.kind.Lasting && verdict.Status == messages.Up)
	return account
}

func (c *Cell) account(now time.Duration, verdict messages.Verdict) tree.Account {
	return tree.Account{Details: c.component.Details(now), Symptom: verdict.Status != messages.Up && c.component.IsSymptom(now, verdict)}
}

// Direct implements [tree.Member].
func (c *Cell) Direct() component.Direct {
	direct, _ := c.component.(component.Direct)
	return direct
}
