package chain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

func TestAChainHasTheLineOfEachStepAndMarksAGuess(t *testing.T) {
	assert.Equal(t, []string{
		`an actor of "accounts" waits on a mutex, at account.go:88`,
		"-> (a guess) a goroutine waits on the network, at review.go:7",
	}, Lines([]messages.Link{
		{Who: `an actor of "accounts"`, Doing: "waits on a mutex", Line: &messages.Frame{File: "/src/account.go", Line: 88}, Sure: true},
		{Who: "a goroutine", Doing: "waits on the network", Line: &messages.Frame{File: "/src/review.go", Line: 7}},
	}))
}

func TestACycleLeadsBackToWhereItBegins(t *testing.T) {
	assert.Equal(t, []string{`"web" awaits "orders"`, `-> "orders" awaits "pricer"`, `-> "pricer" awaits "orders"`, `-> back to "orders": this is a cycle`},
		Lines([]messages.Link{
			{Who: `"web"`, Doing: `awaits "orders"`, Sure: true},
			{Who: `"orders"`, Doing: `awaits "pricer"`, Sure: true, Cycle: true},
			{Who: `"pricer"`, Doing: `awaits "orders"`, Sure: true, Cycle: true},
		}))
}

func TestTheChainIsThatOfTheDiagnosis(t *testing.T) {
	ofDispatcher, ofActor := []messages.Link{{Who: "the dispatcher"}}, []messages.Link{{Who: "an actor"}}
	report := &messages.Report{Components: messages.Components{{Name: messages.PathLiveness, Details: &messages.LivenessDetails{Clocks: []messages.StallClock{
		{Kind: messages.StallDispatcher, Chain: ofDispatcher}, {Kind: messages.StallActor, Chain: ofActor}, {Kind: messages.StallKernel},
	}}}}}
	assert.Equal(t, ofDispatcher, Of(report))
	report.Diagnosis = &messages.Diagnosis{Stall: messages.StallActor}
	assert.Equal(t, ofActor, Of(report))
}
