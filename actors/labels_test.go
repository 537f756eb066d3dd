package actors_test

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// ownLabels returns the pprof labels of the calling goroutine, as a profile prints them.
func ownLabels(t *testing.T) string {
	var profile strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(record, "actors_test.ownLabels") {
			_, labels, _ := strings.Cut(record, "# labels: ")
			labels, _, _ = strings.Cut(labels, "\n")
			return labels
		}
	}
	return ""
}

func TestTheHostsProfileLabelsAreKept(t *testing.T) {
	const tenant = `{"tenant":"acme"}`
	h, root := runningNode(t), seam.NewSystem().Root
	inMessage := func(kind string, options ...actors.WatchOption) (labels string) {
		inline := actor.WithDispatcher(actor.NewSynchronizedDispatcher(300))
		receive := func(actor.Context) { labels = ownLabels(t) }
		root.Send(must(root.SpawnNamed(actor.PropsFromFunc(receive, must(h.AddActors(kind)).Watch(options...), inline), kind)), &deposit{})
		return labels
	}
	pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), func(context.Context) {
		require.NoError(t, must(h.AddJob("export")).Do(context.Background(), func(context.Context) error {
			assert.Equal(t, tenant, ownLabels(t), "in a run")
			return nil
		}))
		assert.Equal(t, tenant, inMessage("plain"))
		labelled := inMessage("labelled", actors.Labelled())
		assert.Contains(t, labelled, `"tenant":"acme"`)
		assert.Contains(t, labelled, `"nodehealth.actor":`)
		assert.Equal(t, tenant, ownLabels(t), "afterwards")
	})
}
