package page_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/probes"
)

// chromium is one browser for all the tests, started by the first that needs it.
var chromium struct {
	start sync.Once
	ctx   context.Context
	err   error
	stop  context.CancelFunc
}

func TestMain(m *testing.M) {
	// The tests mostly wait, for a fault to show or for the page to ask again. The command line may still say otherwise.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func browser(t testing.TB) context.Context {
	path := testkit.Program(t, "chromium", "apt-get install chromium")
	chromium.start.Do(func() {
		options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
		for _, flag := range []string{
			"headless", "disable-gpu", "disable-quic", "no-first-run",
			"disable-background-networking", "disable-component-update", "disable-sync",
		} {
			options = append(options, chromedp.Flag(flag, true))
		}
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeBrowser := chromedp.NewContext(allocator)
		chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
		chromium.stop = func() { closeBrowser(); release() }
	})
	require.NoError(t, chromium.err)
	return chromium.ctx
}

// tab is the page, open in a window of its own.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// failedRequest is the browser's note about the outages that the tests cause.
var failedRequest = regexp.MustCompile(`^Failed to load resource: (net::ERR_|the server responded with a status of 50)`)

// open loads a URL. The test fails if the page throws, or breaks its content security policy.
func open(t testing.TB, url string) tab {
	window, closeWindow := chromedp.NewContext(browser(t), chromedp.WithNewWindow(true))
	require.NoError(t, chromedp.Do(window))
	ctx, cancel := context.WithTimeout(window, 5*node.Patience)
	console := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			assert.Regexp(t, failedRequest, message.Text, "the browser's console")
		}
	})
	t.Cleanup(func() { cancel(); reading.Wait(); closeWindow() })
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(url))
	return p
}

func show(t testing.TB, n *node.Node) tab {
	p := open(t, node.Serve(t, n.Handlers(probes.GuardedByHost()))+"/debug/health/")
	p.sees("#node", regexp.QuoteMeta(n.ID()))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(p.t, err, expression)
	return result
}

// sees waits until the visible text of an element, with its white space folded, matches a pattern.
func (p tab) sees(selector, pattern string) {
	p.t.Helper()
	p.seesAfter("", selector, pattern)
}

// seesChange looks in the whole timeline. Which changes are among its first few depends on how they raced.
func (p tab) seesChange(pattern string) {
	p.t.Helper()
	p.seesAfter(`document.querySelector('#timeline .changes .more button')?.click();`, "#timeline .changes", pattern)
}

// seesAfter is sees, with a script to run before each reading.
func (p tab) seesAfter(script, selector, pattern string) {
	p.t.Helper()
	read := chromedp.Evaluate[string](script + fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join(' ').replace(/\s+/g, ' ').trim()`,
		selector))
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		text, err := chromedp.Run(p.ctx, read)
		require.NoError(t, err)
		assert.Regexp(t, pattern, text, selector)
	}, node.Patience, 5*node.Poll)
}

// holds waits until an expression is true.
func (p tab) holds(expression string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](expression))
		return err == nil && holds
	}, node.Patience, 5*node.Poll, expression)
}

// text is what an element says now.
func (p tab) text(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf(`document.querySelector(%q).innerText`, selector))
}

// press clicks an element in the page itself. A redraw could move it between a mouse's aim and its click.
func (p tab) press(selector string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`(document.querySelector(%q).click(), true)`, selector))
}

func (p tab) filter(words string) {
	p.t.Helper()
	evaluate[bool](p, fmt.Sprintf(`filter.value = %q, filter.dispatchEvent(new Event('input'))`, words))
}

// inSight is an expression for whether all of an element can be seen, with no scrolling.
func inSight(selector string) string {
	return fmt.Sprintf(`((e) => {
		const { left, top, bottom } = e.getBoundingClientRect();
		return [top + 2, bottom - 2].every((y) => e.contains(document.elementFromPoint(left + 8, y)));
	})(document.querySelector(%q))`, selector)
}

func (p tab) prefer(colourScheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colourScheme}},
	})
	require.NoError(p.t, err)
}
