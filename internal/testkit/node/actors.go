package node

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

type (
	muteActor struct{}
	quote     struct{}
)

func (muteActor) Receive(actor.Context) {}

// AddFailingActors watches an actor system in which the actor "pricer", of the kind "prices", has left requests
// unanswered, and one message has gone to the dead letters. It returns once all that shows.
func (n *Node) AddFailingActors() {
	system := seam.NewSystem()
	_, err := n.WatchSystem(system, actors.Kind("prices", muteActor{}), actors.Override(func(o *actors.Options) { o.FailureWindow = time.Hour }))
	require.NoError(n.t, err)
	pricer, err := system.Root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return muteActor{} }), "pricer")
	require.NoError(n.t, err)
	system.Root.Send(system.NewLocalPID("gone"), quote{})
	n.Until(func(r *messages.Report) bool {
		// On a busy machine a request may time out before it is sent, and then does not count. So no number is enough.
		assert.ErrorIs(n.t, system.Root.RequestFuture(pricer, quote{}, 20*time.Millisecond).Wait(), actor.ErrTimeout)
		return r.Find("actors/prices").Status != messages.Up && r.Find("actors/system").Details.(*messages.ActorsDetails).DeadLetters.Total > 0
	})
}
