package page_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

// spell is the length, start and end of a trouble that is over.
const spell = `<?[\d.]+s [^–]*\d\d:\d\d:\d\d – [^–]*?\d\d:\d\d:\d\d`

func TestAnOutageAppearsAndClearsWithNoReload(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	url := node.Serve(t, http.StripPrefix("/ops", n.Handlers(probes.Secret("s3cret"))))
	p := open(t, strings.Replace(url, "//", "//ops:s3cret@", 1)+"/ops/debug/health/")
	p.sees("#verdicts h2", "^Ready Live$")
	evaluate[bool](p, "window.sameDocument = true")

	n.Break(errors.New("disk on fire"))
	p.sees("#verdicts h2", "^Not ready Live$")
	p.sees("#causes", "stores/events DOWN lost_contact .*disk on fire")
	p.seesChange(`stores/events DOWN lost_contact \S+ so far .*\d\d:\d\d:\d\d – now`)
	p.sees("#tree", "stores 1 DOWN lost_contact .* events DOWN lost_contact")
	assert.Equal(t, "Not ready · node-1", evaluate[string](p, "document.title"))

	n.Restore()
	p.sees("#verdicts h2", "^Ready Live$")
	p.sees("#causes", "None")
	p.seesChange(`Not ready ` + spell + ` .*stores/events DOWN lost_contact ` + spell)
	assert.True(t, evaluate[bool](p, "window.sameDocument === true"))
}

func TestHTMLStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.title='owned'"><marquee>`
	n := node.Start(t, markup)
	n.Break(errors.New(markup + "<script>1</script>"))
	failRun(t, must(n.AddSupervisor(markup))(t), errors.New(markup))
	n.Join(2, []string{markup, markup + "2"}, []int{0, 1})
	p := show(t, n)

	quoted := regexp.QuoteMeta(markup)
	p.sees("#diagnosis", "Not ready")
	p.seesChange("Joined the group: " + quoted)
	p.sees("#causes .error", quoted+"<script>1</script>")
	p.sees("#supervisors .error", quoted)
	p.sees("#partitions", quoted+"2")
	p.do(chromedp.Click(`[data-key="open:stores/events"]`))
	p.sees("#tree .details", "last error "+quoted)
	assert.Zero(t, evaluate[int](p, "document.body.querySelectorAll('img, marquee, script').length"))
	assert.Equal(t, "Not ready · "+markup, evaluate[string](p, "document.title"))
}

func TestAKindsTextShowsWhileItsNewestIsUnread(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.FailUnread("ingest", "broker away")
	show(t, n).sees("#supervisors .error", "broker away")
}

func TestALostConnectionIsSaidAndMended(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[http.Handler]
	current.Store(new(node.Start(t, "node-1").Handlers(probes.GuardedByHost())))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handlers := current.Load(); handlers != nil {
			(*handlers).ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(proxy.Close)
	p := open(t, proxy.URL+"/debug/health/")
	p.sees("#verdicts h2", "^Ready Live$")

	current.Store(nil)
	proxy.CloseClientConnections()
	p.sees("#connection", `^Connection lost\. What you see is from .*\d\d:\d\d`)
	assert.Equal(t, "No connection · node-1", evaluate[string](p, "document.title"))

	restarted := node.Start(t, "node-1")
	restarted.Break(errors.New("disk on fire"))
	current.Store(new(restarted.Handlers(probes.GuardedByHost())))
	p.sees("#verdicts h2", "^Not ready Live$")
	p.sees("#connection", "^$")
}

func TestTheKeyboardOpensAComponentAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	p := show(t, n)
	p.do(chromedp.KeyEvent(kb.Tab+kb.Tab+kb.Tab), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab+" "))
	p.sees("#tree .details", "failures 0")

	// A worse sibling is listed first, and moves the row that has the focus.
	must(n.AddStore("audit", func(context.Context) error { return errors.New("no route") }))(t)
	p.sees("#tree", "audit DOWN .* events")
	assert.Equal(t, "open:stores/events", evaluate[string](p, "document.activeElement.dataset.key"))
}

func TestOtherMembersSharesAreThoseOfTheRuntime(t *testing.T) {
	t.Parallel()
	members := []string{"node-1", "node-2", "node-3", "nœud-4", "节点-5"}
	want := map[string][]int{}
	for _, member := range members {
		want[member] = actors.Share(member, members, 500)
	}
	p := show(t, node.Start(t, "node-1"))
	assert.Equal(t, want, evaluate[map[string][]int](p, fmt.Sprintf(
		`import('./assets/rendezvous.js').then(({ shares }) => Object.fromEntries(shares(%q.split(' '), 500)))`,
		strings.Join(members, " "))))
}

// crowdedNode has 10,000 conditions, of which every other is DEGRADED.
func crowdedNode(t testing.TB) *node.Node {
	n := node.Start(t, "node-1")
	verdicts := []messages.Verdict{{Status: messages.Up}, {Status: messages.Degraded, Reason: "warming"}}
	for i := range 10_000 {
		require.NoError(t, must(n.AddCondition(fmt.Sprintf("cache-%04d", i)))(t).Set(verdicts[i%2]))
	}
	return n
}

func TestTenThousandComponentsMakeASmallPageThatReachesEach(t *testing.T) {
	p := show(t, crowdedNode(t))
	p.sees("#causes .more", "Show 50 more of 4,995")
	assert.Less(t, evaluate[int](p, "document.querySelectorAll('*').length"), 1000)

	p.do(chromedp.Click("#causes .more button"))
	p.sees("#causes .more", "Show 50 more of 4,945")
	p.do(chromedp.SendKeys("#filter", "E-9998"))
	p.sees("#tree .name", "^conditions/cache-9998$")
}

// BenchmarkRedraw draws every panel afresh, as each update and each key in the filter does.
func BenchmarkRedraw(b *testing.B) {
	for name, n := range map[string]*node.Node{"small": node.Start(b, "node-1"), "10000": crowdedNode(b)} {
		b.Run(name, func(b *testing.B) {
			p := show(b, n)
			for b.Loop() {
				evaluate[int](p, "document.getElementById('filter').dispatchEvent(new Event('input')), document.body.offsetHeight")
			}
		})
	}
}
