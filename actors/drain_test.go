package actors_test

import (
	"testing"
	"time"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAShutdownThatHasJustBegunIsNotTakenForHung(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		h := realNode(t)
		h.Start()
		h.SetState(messages.Running)
		h.SetState(messages.Stopping)
		testkit.Stays(t, func() bool { return len(must(h.Health(t.Context())).Evidence) == 0 }, time.Second, 10*time.Millisecond, "no evidence is taken")
	})
}
