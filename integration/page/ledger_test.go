package page_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/messages"
)

func TestOneFaultAfterAnotherIsEachShownForItself(t *testing.T) {
	t.Parallel()
	browser(t)
	l := ledger.Start(t, ledger.Config{})
	p := open(t, l.URL+"/debug/health/")
	mend := func(fault string) {
		l.ClearFault(fault)
		l.AwaitReport("all UP", func(report *messages.Report) bool { return report.Status == messages.Up })
	}

	l.SetFault("store-outage")
	p.sees("#diagnosis", `^Not ready\. A restart will not help\. .*events.* Next step: \w`)
	p.holds(inSight("#diagnosis"))
	p.press(`[data-key="open:ownership/accounts"]`)
	p.sees("#tree .details", "Errors of leaseStores/leases Ongoing .*(nats|refused)")
	mend("store-outage")

	l.SetFault("subscription-stuck")
	p.sees("#diagnosis", `^Degraded\. .*balances.* Next step: \w`)
	p.sees("#lag", `accounts/balances stuck on partitions? \d`)
	p.sees("#causes", `^Causes subscriptions/accounts/balances DEGRADED stuck for \S+ .*\.$`)
	assert.NotContains(t, p.text("#causes"), "nats")
	p.sees("#tree .details", "Errors of leaseStores/leases Cleared")
	mend("subscription-stuck")

	l.SetFault("dispatcher-wedge")
	p.sees("#verdicts", "^Ready It is still sent traffic.* Not live .*the dispatcher accounts has run nothing")
	p.sees("#causes", "^Causes liveness DOWN stalled .* actors/")
	p.press("#causes a")
	p.sees("#evidence :target", "Ongoing the dispatcher .*Hide stacks")
	mend("dispatcher-wedge")

	l.SetFault("actor-deadlock")
	p.sees("#diagnosis", `^Not live\. A restart will help\. .*account\.go:\d+.* See the stack`)
	p.press("#diagnosis a")
	p.sees("#evidence :target", `Ongoing .*account\.go:\d+.*Hide stacks`)
	p.holds(inSight("#evidence :target .line"))
	p.sees("#evidence :target .named", `account\.go:\d+`)
	p.sees("#evidence", `dispatcher Ended at .*\d\d:\d\d:\d\d the dispatcher`)
	assert.NotRegexp(t, "dispatcher|nats", p.text("#diagnosis")+p.text("#causes"))
}

func TestLedgersOnAnOutsideServerShowStandbyAHandoverAndItsOutage(t *testing.T) {
	t.Parallel()
	browser(t)
	server := natsd.Start(t)
	start := func(id string, more ...string) *ledger.Ledger {
		return ledger.Start(t, ledger.Config{
			// With a short stallTimeout, a busy machine makes reconciles overdue, and ledgers leave the group.
			Options: "{sampleInterval: 1s, storeDownAfter: 1s, failureWindow: 1s}",
			Args:    append([]string{"--nats", server.URL, "--id", id, "--traffic", "0"}, more...),
		})
	}
	first, _, third := start("ledger-1", "--standby"), start("ledger-2"), start("ledger-3")
	p := open(t, first.URL+"/debug/health/")
	p.sees("#verdicts", "^Ready It is on standby: it serves reads, and has joined no group")

	first.Must(http.MethodPost, "/activate")
	p.sees("#partitions", "owns 3 of 16 partitions · 3 members")
	third.Kill()
	p.sees("#partitions", `2 members .*ledger-1 owns [^;]* ledger-2`)
	p.filter("ownership")
	// A reconcile reports the members before it takes a lease: in one change, or in two, of which the newer is listed first.
	p.seesChange(`The node took .*Left the group: ledger-3\.|Left the group: ledger-3\. The node took`)
	p.seesChange(`owns 7 [^·]*·[^·]*The node took`)

	server.Kill()
	p.sees("#diagnosis", `^Not ready\. A restart will not help\. .*events`)
	server.Restart()
	p.sees("#verdicts h2", "^Ready Live$")
	p.filter("not ready")
	p.seesChange("Not ready " + spell)
}

func TestTheLedgersSwitchesAndTheirEffectAreWithinReach(t *testing.T) {
	t.Parallel()
	browser(t)
	l := ledger.Start(t, ledger.Config{Args: []string{"--traffic", "0"}})
	p := open(t, l.URL)
	p.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	l.SetFault("stream-outage")
	p.holds(`document.getElementById('stream-outage').checked`)

	p.do(chromedp.Focus("#store-outage"), chromedp.KeyEvent(" "))
	p.holds(`frames[0].document.getElementById('diagnosis').innerText.includes('Not ready')`)
	p.holds(inSight("#store-outage") + " && " + inSight("iframe"))
	p.save("switches")
	p.do(chromedp.KeyEvent("\t\r"))
	p.holds(`document.activeElement.tagName === 'IFRAME' && frames[0].document.activeElement.id === 'node'`)
	p.do(chromedp.KeyEvent("\x1b"))
	p.holds(`document.activeElement.id === 'store-outage'`)

	// The last switch needs NATS, which is away.
	const failure = ".fault:has(#stream-deleted) .problem"
	p.do(chromedp.Focus("#stream-deleted"), chromedp.KeyEvent(" "))
	p.sees(failure, "^Not set: stream-deleted: .")
	p.holds(inSight(failure) + " && " + inSight("iframe") + ` && !document.getElementById('stream-deleted').checked`)

	p.press("#store-outage")
	l.AwaitStatus("/readyz", http.StatusOK)

	// This request works, and its answer is lost.
	evaluate[bool](p, `{
		const real = fetch;
		window.deaf = true;
		window.fetch = (...request) => real(...request).then((answer) => (deaf ? Promise.reject() : answer));
		true;
	}`)
	p.press("#overload")
	p.sees(".fault:has(#overload) .problem", `^Not confirmed: `)
	evaluate[bool](p, `deaf = false`)
	p.sees(".fault:has(#overload) .problem", `^$`)
	p.holds(`document.getElementById('overload').checked`)
	p.sees(failure, `^$`)

	l.Kill()
	p.press("#stream-deleted")
	p.sees(failure, `^Not confirmed: The ledger does not answer\.$`)
	p.holds(inSight("#problem"))
}
