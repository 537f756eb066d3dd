package page_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

// This test also takes the README's picture:
//
//	go -C integration test ./page -run TestTheLedgersWaitChain -screenshots /tmp && cp /tmp/status-page.png docs/
func TestTheLedgersWaitChainIsDrawnWithItsLines(t *testing.T) {
	t.Parallel()
	browser(t)
	l := ledger.Start(t, ledger.Config{Options: "{stallTimeout: 15s, failureWindow: 2s}", Args: []string{"--id", "ledger-1"}})
	// The runtime tells what has changed by where the goroutines were while the node was healthy.
	l.AwaitReport("ten healthy seconds", func(report *messages.Report) bool {
		return report.Status == messages.Up && report.At.Sub(report.Since) > 10*time.Second
	})
	l.SetFault("lock-across-call")
	p := open(t, l.URL+"/debug/health/")
	p.prefer("light")
	p.do(chromedp.EmulateViewport(1100, 3000))
	p.sees("#diagnosis h2", `^Degraded\. It is not known whether a restart will help\.$`)
	p.sees("#chains figcaption", `for 1\ds\.$`)
	p.sees("#chains .step a", `^account\.go:\d+ \w+\.go:\d+`)
	p.do(chromedp.EmulateViewport(1100, evaluate[int64](p, `Math.round(document.querySelector('.columns').getBoundingClientRect().top) - 1`)))
	evaluate[string](p, `document.documentElement.style.overflow = 'hidden'`)
	p.saveShot("status-page", chromedp.CaptureScreenshot())
	p.isPlain()

	p.do(chromedp.Focus("#diagnosis a"), chromedp.KeyEvent(kb.Tab))
	p.sees("#chains a:focus", `^account\.go:\d+$`)
	p.do(chromedp.KeyEvent(kb.Enter))
	p.sees("#evidence :target .named", `account\.go:\d+`)
}
