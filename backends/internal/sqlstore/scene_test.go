package sqlstore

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
	hideBlockers := func(s *scene) { s.processes[0].BlockedBy, s.processes[0].BlockersHidden = nil, true }
	for name, c := range map[string]struct {
		change func(*scene)
		want   messages.Finding
	}{
		"nothing":                                         {func(*scene) {}, messages.FindingInside},
		"the holder's id is on another server":            {func(s *scene) { s.processes[1].Age = time.Hour }, messages.FindingOutside},
		"the waiter's is":                                 {func(s *scene) { s.processes[0].Age = time.Hour }, messages.FindingUnclear},
		"that server has another name":                    {func(s *scene) { s.processes[1].Server = "replica" }, messages.FindingOutside},
		"the holder has just been used":                   {func(s *scene) { s.own[1].movedAt = s.asked }, messages.FindingOutside},
		"a prepared transaction holds it too":             {func(s *scene) { s.processes[0].BlockedBy = []uint64{2, 0} }, messages.FindingOutside},
		"they are deadlocked":                             {func(s *scene) { s.processes[1].BlockedBy = []uint64{1} }, messages.FindingOutside},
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
		"a pooler has passed the holder on to another client": {func(s *scene) { s.processes[1].StateAge = time.Second }, messages.FindingOutside},
		"a reply is on its way, on a socket with no meter": {func(s *scene) {
			s.processes[0].LockType, s.processes[0].WaitType, s.own[0].metered = "", "Client", false
		}, messages.FindingUnclear},
		"the holder is not named": {hideBlockers, messages.FindingUnclear},
		"the holder is not named, and the node has no transaction open": {func(s *scene) {
			hideBlockers(s)
			s.own[1].inTx = false
		}, messages.FindingOutside},
		"the holder is not named, and the node has left rows open": {func(s *scene) {
			hideBlockers(s)
			s.own[1].inTx, s.own[1].calling = false, true
		}, messages.FindingUnclear},
		"the holder of a row has no transaction, so the server's list is stale": {func(s *scene) {
			s.processes[0].LockType, s.own[1].inTx = "tuple", false
		}, messages.FindingUnclear},
		"a new call waits for a row that is only busy": {func(s *scene) {
			s.own, s.processes[1].TransactionAge = s.own[:1], time.Millisecond
			s.own[0].beganAt = s.asked
		}, messages.FindingUnclear},
	} {
		scene := scene{
			asked: 100 * s, answered: 100 * s, tick: s,
			own: []state{
				{identity: identity{Identity: Identity{PID: 1, User: "app"}, metered: true}, calling: true, waiting: true, beganAt: 90 * s, movedAt: 90 * s},
				{identity: identity{Identity: Identity{PID: 2, User: "app"}, metered: true}, inTx: true, beganAt: 80 * s, movedAt: 80 * s},
			},
			processes: []process{
				{PID: 1, User: "app", Age: 100 * s, State: "active", QueryAge: 10 * s, LockType: "relation", BlockedBy: []uint64{2}},
				{PID: 2, User: "app", Age: 100 * s, State: "idle in transaction", TransactionAge: 20 * s, StateAge: 20 * s},
			},
		}
		c.change(&scene)
		assert.Equal(t, c.want, scene.account(account{}).finding, name)
	}
}
