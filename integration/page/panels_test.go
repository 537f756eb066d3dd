package page_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the page")

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func failRun(t testing.TB, supervisor *actors.Supervisor, err error) {
	require.Error(t, supervisor.Run(t.Context(), func(context.Context, *actors.Run) error { return err }))
}

// busyNode has something for every panel: partitions, a subscription that falls behind, and a supervisor that has
// lost its stream. Its commands stall after a second.
func busyNode(t *testing.T) (*node.Node, *actors.Commands) {
	options := node.Options()
	options.SampleInterval, options.StallTimeout, options.RunTimeout = 250*time.Millisecond, time.Second, time.Hour
	n := node.Start(t, "node-1", actors.WithOptions(options))
	members := []string{"node-1", "node-2", "node-3"}
	n.Join(16, members, actors.Share("node-1", members, 16))
	must(n.AddTopic("payments"))(t).SetState(messages.TopicReading)

	var reads atomic.Int64
	must(n.AddSubscription("projections", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		read := reads.Add(1)
		return messages.SubscriptionReading{Partitions: []messages.PartitionReading{{Position: read, Lag: 12_000 + 700*read}}}, nil
	}))(t)

	ingest := must(n.AddSupervisor("ingest"))(t)
	require.NoError(t, ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return nil }))
	for range options.UnhealthyAfter {
		failRun(t, ingest, actors.StreamError(errors.New("nats: no servers available for connection")))
	}
	return n, must(n.AddCommands("accounts"))(t)
}

func TestThePanelsFollowAStallFromAnOutageToARestart(t *testing.T) {
	t.Parallel()
	n, commands := busyNode(t)
	p := show(t, n)
	p.sees("#partitions", "accounts owns 5 of 16 partitions · 3 members .* node-1 owns partitions 1–2, 10, 12–13 node-2 should own")
	p.sees("#lag", `projections/balances ↗ falling behind [\d,]+`)
	p.sees("#supervisors", "ingest LOST_CONTACT_WITH_STREAM 3 failed runs in a row.* Ongoing in connect · 3 times .*no servers available")

	n.Break(errors.New("disk on fire"))
	commands.Begin()
	p.sees("#clocks", "commands .*waiting for .*events")
	p.sees("#verdicts", `^Not ready .* because of stores/events\. Live`)

	n.Restore()
	p.sees("#verdicts h2", "^Ready Not live$")
	p.sees("#clocks", `commands \S+ stalled`)
	p.sees("#causes", "liveness DOWN stalled")
	p.sees("#verdicts", "Its liveness check fails: no command has finished for")
	p.sees("#evidence", "stalled commands")
}

func TestAStallWhoseRestartIsPutOffIsNotShownAsWell(t *testing.T) {
	t.Parallel()
	options := node.Options()
	options.StallTimeout, options.ObserveOnly = time.Second, true
	n := node.Start(t, "node-1", actors.WithOptions(options))
	must(n.AddCommands("accounts"))(t).Begin()
	p := show(t, n)
	p.sees("#verdicts .degraded.card", "^Ready It is still sent traffic, and some of that may hang. "+
		"Live It has stalled, and is set to report that without failing liveness.$")
	p.press(`[data-key="open:liveness"]`)
	p.sees("#tree .details", "restart delayed")
	p.isPlain()
}

func TestAFatalErrorShowsItsStack(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	p := show(t, n)
	n.Fatal(messages.Origin{Part: "executor"}, errors.New("the journal is corrupt"))
	p.sees("#verdicts h2", "^Not ready Not live$")
	p.sees("#evidence .frames", `TestAFatalErrorShowsItsStack \S*panels_test.go:\d+`)
	p.sees("#causes", "the journal is corrupt")
	p.do(chromedp.Click(`[data-key="open:liveness"]`))
	p.sees("#tree .errors", "needs a restart")
	p.save("fatal")
}

// lowestContrast is WCAG's ratio for the faintest text on the page, against the nearest background behind it.
const lowestContrast = `{
	const pen = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
	const luminance = (colour) => {
		pen.fillStyle = colour;
		pen.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
			.map((v) => (v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => {
		const colour = getComputedStyle(e).backgroundColor;
		return colour === 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : colour;
	};
	Math.min(...[...document.body.querySelectorAll('*')].filter((e) => e.innerText).map((e) => {
		const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e));
		return Math.max(ratio, 1 / ratio);
	}));
}`

func TestThePageIsLegibleInLightInDarkAndOnAPhone(t *testing.T) {
	t.Parallel()
	n, commands := busyNode(t)
	p := show(t, n)
	n.Break(errors.New("dial tcp 10.0.3.7:5432: connect: connection refused"))
	commands.Begin()
	p.sees("#clocks", "waiting for")
	p.sees("#supervisors", "Ongoing")

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		p.prefer(scheme)
		backgrounds[evaluate[string](p, "getComputedStyle(document.body).backgroundColor")] = true
		assert.GreaterOrEqual(t, evaluate[float64](p, lowestContrast), 4.5, scheme)
		p.save(scheme)
	}
	assert.Len(t, backgrounds, 2)

	p.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	assert.Equal(t, 360, evaluate[int](p, "document.documentElement.scrollWidth"))
	p.save("phone")
}

// save keeps a picture of the whole page, if pictures are wanted.
func (p tab) save(name string) { p.saveShot(name, chromedp.FullScreenshot(100)) }

func (p tab) saveShot(name string, shot chromedp.Action[[]byte]) {
	if *screenshots != "" {
		picture := must(chromedp.Run(p.ctx, shot))(p.t)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
