package watched

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// maxNamedCounts bounds the counts that name an actor, in one tick. Further requests count only for their kind.
const maxNamedCounts = 1024

// replyKey says who was asked what. The PID is left out for an actor that has always answered.
type replyKey struct {
	kind         *Actors // nil for another node
	pid, address string
	message      reflect.Type
}

func (k replyKey) asked() rules.Asked {
	return rules.Asked{PID: k.pid, Address: k.address, Message: messageName(k.message)}
}

type replyCount struct {
	replyKey
	answered, unanswered int64
}

// replyCounts counts requests that have ended.
type replyCounts struct {
	list      []replyCount
	positions map[replyKey]int
	latest    int // the position that was used last, which the next request most likely shares
}

func (c *replyCounts) count(r *request, answered bool) {
	count := replyCount{replyKey: replyKey{message: r.message}, answered: 1}
	if !answered {
		count.answered, count.unanswered = 0, 1
	}
	switch {
	case r.remote != nil:
		count.pid, count.address = r.remote.Name, r.remote.Address
	case r.to.kind == nil:
		return // the actor is left out
	case !answered, r.to.doubted.Load():
		r.to.doubted.Set(true)
		count.kind, count.pid = r.to.kind, r.to.shownID
	default:
		count.kind = r.to.kind
	}
	c.add(count)
}

func (c *replyCounts) add(count replyCount) {
	if c.latest >= len(c.list) || c.list[c.latest].replyKey != count.replyKey {
		c.latest = c.positionOf(count.replyKey)
	}
	c.list[c.latest].answered += count.answered
	c.list[c.latest].unanswered += count.unanswered
}

func (c *replyCounts) positionOf(key replyKey) int {
	if _, known := c.positions[key]; !known && len(c.list) >= maxNamedCounts {
		key.pid, key.address = "", ""
	}
	position, known := c.positions[key]
	if !known {
		if c.positions == nil {
			c.positions = map[replyKey]int{}
		}
		position = len(c.list)
		c.positions[key], c.list = position, append(c.list, replyCount{replyKey: key})
	}
	return position
}

// take moves the counts of other into c.
func (c *replyCounts) take(other *replyCounts) {
	for _, count := range other.list {
		c.add(count)
	}
	*other = replyCounts{}
}

// sorted leaves out Proto.Actor's own requests. Its order does not depend on the ids of goroutines, as a simulation needs.
func (c *replyCounts) sorted() []replyCount {
	counts := slices.DeleteFunc(c.list, func(count replyCount) bool { return protoactor.OwnsMessage(count.message) })
	slices.SortFunc(counts, func(a, b replyCount) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.pid, b.pid), cmp.Compare(messageName(a.message), messageName(b.message)))
	})
	return counts
}

func (c *Actors) requestsEnded(count replyCount) {
	n := &c.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if !c.Cell.Removed() {
		n.replies.add(count)
	}
}

func describeReplies(details *messages.ActorsDetails, replies *rules.Replies) {
	if replies.ActorRequests != (messages.ActorRequests{}) {
		details.Requests = new(replies.ActorRequests)
	}
	if worst := replies.Worst(); worst != nil {
		details.Unanswered, details.WorstPID = new(*worst), cmp.Or(details.WorstPID, worst.PID)
	}
}

// messageName returns the name of a message's type, such as "bank.Deposit".
func messageName(message reflect.Type) string {
	if message == nil {
		return "nil"
	}
	return text.Cut(strings.TrimLeft(message.String(), "*"), text.MaxName)
}
