package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

// troubledNode has a store whose error has cleared, a supervisor "ingest" with an ongoing kind of error that
// is older than a cleared one, and a supervisor "quiet" with none.
func troubledNode(t *testing.T) *node.Node {
	n := node.Start(t, "node-1")
	n.Break(errDiskOnFire)
	n.Restore()
	_, err := n.AddSupervisor("quiet")
	require.NoError(t, err)
	ingest, err := n.AddSupervisor("ingest")
	require.NoError(t, err)
	fail := func(phase messages.Phase, err error) {
		require.Error(t, ingest.Run(t.Context(), func(_ context.Context, run *actors.Run) error {
			run.Enter(phase)
			return err
		}))
	}
	gone := actors.NeedsOperator(errors.New("the stream is gone"))
	fail(messages.PhaseCreate, gone)
	fail(messages.PhaseCreate, gone)
	fail(messages.PhaseConnect, actors.StreamError(errors.New("dial nats://ops:hunter2@broker: refused")))
	fail(messages.PhaseDiscover, fs.ErrNotExist)
	n.Until(func(report *messages.Report) bool {
		found := report.Find("supervisors/ingest")
		return found != nil && found.Details.(*messages.SupervisorDetails).Errors == 4
	})
	n.UntilErrorsAreRead()
	return n
}

func TestErrorsPromisesNoRetryOfAMessageThatPanicked(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	accounts, err := n.AddActors("accounts")
	require.NoError(t, err)
	root := seam.NewSystem().Root
	root.Send(root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Message() == "deposit" {
			panic("no funds")
		}
	}, accounts.Watch())), "deposit")
	n.Until(func(*messages.Report) bool {
		history, _ := n.ErrorsOf("actors/accounts")
		return len(history.Errors) > 0
	})
	n.UntilErrorsAreRead()

	got := nodehealth(t, "errors", serve(t, n)).stdout
	assert.Regexp(t, `receive: panic: no funds, at errors_test.go:\d+, in string, .*\n +1 time, last \d+s ago, the message was dropped`, got)
	assert.NotContains(t, got, "will be retried")
}

func TestErrorsPutsWhatIsOngoingFirst(t *testing.T) {
	t.Parallel()
	url := serve(t, troubledNode(t))
	got := nodehealth(t, "errors", url)
	assert.Zero(t, got.code)
	assert.Regexp(t, `^supervisors/ingest  DOWN  runs_failing  UNHEALTHY
  ongoing  discover: file does not exist
 +1 time, last \d+s ago, will be retried .*
  ongoing  create: the stream is gone
 +2 times, last \d+s ago, NEEDS AN OPERATOR .*
  cleared  connect: dial nats://ops:\*\*\*@broker: refused
 +1 time, last \d+s ago, cleared \d+s ago .*

stores/events  UP
  cleared  probe: disk on fire
`, got.stdout)

	all := decode[struct{ Components []messages.ErrorHistory }](t, nodehealth(t, "errors", url, "--json").stdout)
	require.Len(t, all.Components, 2)
	assert.Equal(t, "supervisors/ingest", all.Components[0].Path)
	assert.Len(t, all.Components[0].Errors, 4)
}

func TestErrorsShowsAKindsTextWhileItsNewestIsUnread(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.FailUnread("ingest", "broker away")
	assert.Contains(t, nodehealth(t, "errors", serve(t, n)).stdout, "ongoing  connect: broker away\n           2 times")
}

func TestErrorsShowsALongTextWhole(t *testing.T) {
	t.Parallel()
	n, long := node.Start(t, "node-1"), strings.Repeat("é", 1000)+" at last"
	n.Break(errors.New(long))
	assert.Contains(t, nodehealth(t, "errors", serve(t, n)).stdout, long)
}

func TestErrorsOfOneComponent(t *testing.T) {
	t.Parallel()
	url := serve(t, troubledNode(t))
	assert.Regexp(t, `^supervisors/ingest .*\n(  .*\n)+$`, nodehealth(t, "errors", url, "ingest").stdout)
	assert.Regexp(t, `^stores/events .*\n(  .*\n)+$`, nodehealth(t, "errors", url, "stores/events").stdout)
	assert.Equal(t, outcome{0, "supervisors/quiet  UP  WAITING_TO_RUN\n  No errors.\n", ""}, nodehealth(t, "errors", url, "quiet"))
	for _, id := range []string{"ingets", "stores"} {
		says := `nodehealth: the node has no supervisor or error history called "` + id + `"; it has ingest, quiet, stores/events`
		assert.Equal(t, outcome{2, "", says + "\n"}, nodehealth(t, "errors", url, id))
	}
}

func TestStatusLeadsToTheTextOfAFatalError(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	url := serve(t, n)
	n.Fatal(messages.Origin{}, errDiskOnFire)
	n.Until(func(report *messages.Report) bool { return !report.Live && len(n.Errors()) > 0 })
	n.UntilErrorsAreRead()
	assert.Contains(t, nodehealth(t, "status", url).stdout, "`nodehealth errors "+url+" liveness`")
	assert.Regexp(t, `ongoing  fatal: disk on fire\n.*NEEDS A RESTART`, nodehealth(t, "errors", url, "liveness").stdout)
}

func TestErrorsNeedsTheSecret(t *testing.T) {
	url := node.Serve(t, node.Start(t, "node-1").Handlers(probes.Secret(secret)))
	assert.Equal(t, outcome{2, "", "nodehealth: " + url + ": " + string(client.NeedsSecret) + "\n"}, nodehealth(t, "errors", url))
	t.Setenv(client.TokenVariable, secret)
	assert.Equal(t, outcome{0, "No errors.\n", ""}, nodehealth(t, "errors", url))
	assert.Contains(t, nodehealth(t, "errors", url, "--json").stdout, `"components": []`)
}

func TestErrorsFromBeforeARestartAreShown(t *testing.T) {
	t.Parallel()
	recorded := actors.WithPostMortem(t.TempDir())
	before := node.Start(t, "node-1", recorded)
	ingest, err := before.AddSupervisor("ingest")
	require.NoError(t, err)
	for range 2 {
		require.Error(t, ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return errDiskOnFire }))
	}
	require.NoError(t, before.Close())

	after := node.Start(t, "node-1", recorded)
	_, err = after.AddSupervisor("ingest")
	require.NoError(t, err)
	after.Until(func(*messages.Report) bool { return len(after.Errors()) > 0 })
	assert.Regexp(t, `earlier  connect: .*\n +2 times before a restart`, nodehealth(t, "errors", serve(t, after), "ingest").stdout)
}
