package sqlstore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// lastingLock is how old a lock holder's transaction must be for the lock to explain calls that time out quickly. Under
// load, some calls are always waiting briefly for a busy row.
const lastingLock = time.Second

// scene is the server's processes beside this node's connections, at one time.
type scene struct {
	processes       []process
	own, siblings   []state       // of this pool, and of the runtime's others
	asked, answered time.Duration // the server took its list between these times
	pooler          bool          // the process ids that the node was told are made up
	tick            time.Duration
}

// left reports whether the server waits for this node on a connection.
func (s scene) left(c state) bool { return c.leftSince(s.asked - s.tick) }

func (s scene) unread(c state) bool { return c.calling && s.left(c) }

// hangs reports whether a call has been under way for long enough that the runtime asks about it.
func (s scene) hangs(c state) bool {
	return c.calling && s.asked-c.beganAt >= min(2*s.tick, time.Second)
}

// account explains the calls. It prefers an outside finding to an unclear one, and that to an inside one, because
// whoever holds the other connections may be waiting for the call that waits outside.
func (s scene) account(before account) account {
	var accounts []account
	for _, c := range s.own {
		accounts = append(accounts, s.accountsOf(c)...)
	}
	rank := func(a account) int {
		outward := slices.Index([]messages.Finding{messages.FindingInside, messages.FindingUnclear, messages.FindingOutside}, a.finding)
		if a.lock != nil { // an account that names a lock says more
			return 2*outward + 1
		}
		return 2 * outward
	}
	if len(accounts) > 0 {
		return slices.MaxFunc(accounts, func(a, b account) int { return rank(a) - rank(b) })
	}
	// Calls that time out wait only now and then, so a lock stands until its holder's transaction ends.
	if held := before.lock; held != nil && held.Transaction != "" && s.process(held.PID).Transaction == held.Transaction &&
		(before.forgotten == nil || before.stillForgotten()) {
		return before
	}
	// Where the server names no transaction, only this node can say that its own has not ended.
	unnamed := before.finding == messages.FindingUnclear || before.lock != nil && before.lock.Transaction == ""
	if unnamed && before.stillForgotten() && before.forgotten.inTx {
		return before
	}
	return account{finding: messages.FindingUnclear}
}

func (s scene) accountsOf(c state) (accounts []account) {
	if s.unread(c) {
		return []account{unreadRows}
	}
	for _, p := range s.candidates(c) {
		switch {
		case p.BlockersHidden && (p.LockType != "" || s.hangs(c)):
			accounts = append(accounts, s.hiddenWait(c, p))
		case p.LockType != "":
			if a := s.lockWait(p); s.hangs(c) || a.lock != nil {
				accounts = append(accounts, a)
			}
		case s.hangs(c):
			accounts = append(accounts, s.otherWait(c, p))
		}
	}
	if len(accounts) == 0 && s.hangs(c) {
		return []account{{finding: messages.FindingUnclear, fact: "the server has no process that is known to be theirs"}}
	}
	return accounts
}

// candidates lists the processes that may be running a connection's call. Behind a pooler, these are the user's
// processes whose statement began after the call did, and has not just begun. Another node's process may be among them.
// It can excuse this node but never blame it, because blame needs a lock that is surely this node's.
func (s scene) candidates(c state) []process {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p process) bool {
		if !s.pooler {
			return !s.serves(p, c)
		}
		return !c.calling || p.IsProbe || p.User != c.User || p.State != "active" || p.WaitType == "Client" ||
			p.QueryAge > s.answered-c.beganAt || p.LockType == "" && p.QueryAge < s.tick
	})
}

// serves reports whether a process is the server's end of a connection. It compares process ids, because another node
// may have the same user and application_name. The age rules out the same id on another server. If a process has moved
// since this node left the connection, a pooler has passed the process on.
func (s scene) serves(p process, c state) bool {
	slack := time.Second + p.Age/1000 // the two clocks drift
	passedOn := !c.calling && !c.waiting && p.StateAge >= 0 && p.StateAge+slack+p.StateAge/1000 < s.asked-max(c.movedAt, c.connectedAt)
	return p.PID == c.PID && p.User == c.User && p.Server == c.Server && !passedOn &&
		(p.Age < 0 || p.Age >= s.asked-c.connectedAt-slack && p.Age <= s.answered-c.dialedAt+slack)
}

func (s scene) otherWait(c state, p process) account {
	idle := strings.HasPrefix(p.State, "idle")
	waitsForNode := idle || p.WaitType == "Client"
	switch {
	// With no meter on the socket, a large value that is on its way looks like a connection that carries nothing.
	case waitsForNode && (idle || c.metered) && c.movedAt <= s.asked-s.tick:
		return account{finding: messages.FindingInside, fact: fmt.Sprintf("process %d waits for this node, on a connection that carries nothing", p.PID)}
	case waitsForNode, p.State != "active": // data is on its way, or the server keeps no track
		return account{finding: messages.FindingUnclear}
	case p.Wait != "":
		return account{finding: messages.FindingOutside, fact: fmt.Sprintf("they wait within the server, for %s (%s)", p.Wait, p.WaitType)}
	default:
		return account{finding: messages.FindingOutside, fact: "the server is still running them"}
	}
}

// hiddenWait explains a process that may wait for a lock whose holder the server does not name.
func (s scene) hiddenWait(c state, p process) account {
	switch p.LockType {
	case "":
		return s.unlessOwnLock(s.otherWait(c, p))
	case "advisory": // any connection may have kept it, even one that is back in the pool
		return account{finding: messages.FindingUnclear, fact: "they wait for an advisory lock, whose holder the server does not name"}
	default:
		return s.unlessOwnLock(account{finding: messages.FindingOutside, fact: "they wait for " + p.lockName(), lock: &process{}})
	}
}

// unlessOwnLock makes an account unclear if this node has left a transaction or rows open. The server has
// not said whose lock the calls wait for, so the lock may be theirs.
func (s scene) unlessOwnLock(a account) account {
	all := slices.Concat(s.own, s.siblings)
	i := slices.IndexFunc(all, func(c state) bool { return (c.inTx || c.calling) && s.left(c) })
	if i < 0 {
		return a
	}
	a.finding, a.forgotten = messages.FindingUnclear, &all[i]
	a.fact = cmp.Or(a.fact, "they do not return") + "; a transaction or rows that this node has left open may be in their way"
	return a
}

// lockWait explains a wait for a lock. The finding is inside only if a restart would free the lock, which means that
// every chain of waiters ends at a connection that this node has left idle.
func (s scene) lockWait(p process) account {
	waits := "they wait for " + p.lockName()
	found := account{finding: messages.FindingOutside, fact: waits} // its holder has just let go, or they are deadlocked
	for _, holder := range s.holders(p) {
		owner, sure := s.owner(holder)
		found = account{finding: messages.FindingOutside, fact: waits + ", held by " + holder.name()}
		if holder.TransactionAge < 0 || holder.TransactionAge >= lastingLock || sure {
			found.lock = &holder
		}
		switch {
		case owner == nil && p.LockType == "advisory" && holder.TransactionAge < min(lastingLock, 2*s.tick) && s.isOwn(holder):
			// The connection may have gone back to the pool with the lock, and other calls may keep it from looking
			// idle.
			return account{finding: messages.FindingUnclear, fact: found.fact + ", which is this node's"}
		case owner == nil && holder.BlockersHidden:
			return s.unlessOwnLock(found)
		case owner == nil:
			return found
		case !sure, p.LockType == "tuple" && !owner.inTx: // only a transaction keeps a row locked
			return account{finding: messages.FindingUnclear, fact: found.fact + ", which may be this node's"}
		}
		found.finding, found.forgotten = messages.FindingInside, owner
		found.fact = fmt.Sprintf("%s, held by process %d, which this node has left idle", waits, holder.PID)
	}
	return found
}

// holders follows the chains of waiters to their ends.
func (s scene) holders(p process) (ends []process) {
	seen := map[uint64]bool{p.PID: true}
	for next := slices.Clone(p.BlockedBy); len(next) > 0; next = next[1:] {
		if !seen[next[0]] {
			blocker := s.process(next[0])
			seen[blocker.PID] = true
			if len(blocker.BlockedBy) == 0 {
				ends = append(ends, blocker)
			}
			next = append(next, blocker.BlockedBy...)
		}
	}
	return ends
}

func (s scene) process(pid uint64) process {
	if i := slices.IndexFunc(s.processes, func(p process) bool { return p.PID == pid }); i >= 0 {
		return s.processes[i]
	}
	return process{PID: pid, TransactionAge: -1}
}

func (s scene) isOwn(p process) bool {
	return !s.pooler && slices.ContainsFunc(slices.Concat(s.own, s.siblings), func(c state) bool { return s.serves(p, c) })
}

// owner finds the connection of this node's that has left a process idle.
//
// Behind a pooler, process ids are of no use. So owner compares the time at which the process went idle with the time
// of each connection's last call. Each of the node's idle transactions matches its own process. So if no more processes
// match than the node has idle transactions, all of them are the node's.
func (s scene) owner(p process) (owner *state, sure bool) {
	if !s.pooler {
		all := slices.Concat(s.own, s.siblings)
		if i := slices.IndexFunc(all, func(c state) bool { return s.left(c) && s.serves(p, c) }); i >= 0 {
			return &all[i], true
		}
		return nil, false
	}
	idle := slices.DeleteFunc(slices.Clone(s.own), func(c state) bool { return !c.inTx || !s.left(c) })
	ownerOf := func(p process) int {
		return slices.IndexFunc(idle, func(c state) bool {
			slack := time.Millisecond + p.StateAge/10000
			return p.User == c.User && strings.HasPrefix(p.State, "idle in transaction") &&
				p.StateAge >= s.asked-c.movedAt-slack && p.StateAge <= s.answered-c.beganAt+slack
		})
	}
	if ownerOf(p) < 0 {
		return nil, false
	}
	matching := slices.DeleteFunc(slices.Clone(s.processes), func(p process) bool { return ownerOf(p) < 0 })
	return &idle[ownerOf(p)], len(matching) <= len(idle)
}

func (p process) lockName() string {
	switch p.LockType {
	case "relation":
		if p.LockMode == "" {
			return "a lock on " + cmp.Or(p.Table, "a table")
		}
		return fmt.Sprintf("a lock on %s (%s)", p.Table, p.LockMode)
	case "tuple", "transactionid":
		return "a lock on a row of " + cmp.Or(p.Table, "some table")
	case "advisory":
		return "an advisory lock"
	default:
		return "a lock of the kind " + p.LockType
	}
}

// name leaves the process's SQL out, since that may hold anybody's data.
func (p process) name() string {
	if p.PID == 0 {
		return "a prepared transaction"
	}
	var known []string
	for _, detail := range [][2]string{{"user ", p.User}, {"application ", p.Application}, {"", p.State}} {
		if detail[1] != "" {
			known = append(known, detail[0]+detail[1])
		}
	}
	if len(known) == 0 {
		return fmt.Sprintf("process %d", p.PID)
	}
	return fmt.Sprintf("process %d (%s)", p.PID, strings.Join(known, ", "))
}
