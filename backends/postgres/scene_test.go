package postgres

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

// These are the scenes that a real server cannot be made to show on cue. Each changes one thing in this
// one: process 1 is this node's, and waits for a lock of process 2, which this node has left idle.
func TestAccounts(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		change func(*scene)
		want   messages.Finding
	}{
		"nothing":                                         {func(*scene) {}, messages.FindingInside},
		"the holder's id is on another server":            {func(s *scene) { s.processes[1].Age = time.Hour }, messages.FindingOutside},
		"the waiter's is":                                 {func(s *scene) { s.processes[0].Age = time.Hour }, messages.FindingUnclear},
		"the holder has just been used":                   {func(s *scene) { s.own[1].movedAt = s.asked }, messages.FindingOutside},
		"a prepared transaction holds it too":             {func(s *scene) { s.processes[0].BlockedBy = []uint32{2, 0} }, messages.FindingOutside},
		"they are deadlocked":                             {func(s *scene) { s.processes[1].BlockedBy = []uint32{1} }, messages.FindingOutside},
		"the reply was lost":                              {func(s *scene) { s.processes[0].LockType, s.processes[0].State = "", "idle" }, messages.FindingInside},
		"the server keeps no track":                       {func(s *scene) { s.processes[0].LockType, s.processes[0].State = "", "disabled" }, messages.FindingUnclear},
		"it waits for a standby":                          {func(s *scene) { s.processes[0].LockType, s.processes[0].Wait = "", "SyncRep" }, messages.FindingOutside},
		"there is a pooler":                               {func(s *scene) { s.pooler = true }, messages.FindingInside},
		"behind it, the holder went idle at another time": {func(s *scene) { s.pooler, s.processes[1].StateAge = true, time.Second }, messages.FindingOutside},
		"behind it, another went idle at the same time": {func(s *scene) {
			twin := s.processes[1]
			twin.PID = 3
			s.pooler, s.processes = true, append(s.processes, twin)
		}, messages.FindingUnclear},
		"a new call waits for a row that is only busy": {func(s *scene) {
			s.own, s.processes[1].TransactionAge = s.own[:1], time.Millisecond
			s.own[0].beganAt = s.asked
		}, messages.FindingUnclear},
	} {
		scene := scene{
			asked: 100 * s, answered: 100 * s, tick: s,
			own: []state{
				{identity: identity{pid: 1, user: "app"}, calling: true, waiting: true, beganAt: 90 * s, movedAt: 90 * s},
				{identity: identity{pid: 2, user: "app"}, inTx: true, beganAt: 80 * s, movedAt: 80 * s},
			},
			processes: []process{
				{PID: 1, User: "app", Age: 100 * s, State: "active", QueryAge: 10 * s, LockType: "relation", BlockedBy: []uint32{2}},
				{PID: 2, User: "app", Age: 100 * s, State: "idle in transaction", TransactionAge: 20 * s, StateAge: 20 * s},
			},
		}
		c.change(&scene)
		assert.Equal(t, c.want, scene.account(account{}).finding, name)
	}
}
