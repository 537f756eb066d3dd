package page_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

func TestTheLedgersPageSetsAndClearsAFault(t *testing.T) {
	t.Parallel()
	window, closeWindow := chromedp.NewContext(browser(t), chromedp.WithNewWindow(true))
	defer closeWindow()
	l := ledger.Start(t, ledger.Config{})
	require.NoError(t, chromedp.Do(window, chromedp.Navigate(l.URL)))
	await := func(expression string) {
		t.Helper()
		require.Eventually(t, func() bool {
			holds, err := chromedp.Run(window, chromedp.Evaluate[bool](expression))
			return err == nil && holds
		}, node.Patience, 5*node.Poll, expression)
	}
	const click = `(document.getElementById("store-outage").click(), true)`

	await(click)
	l.AwaitStatus("/readyz", http.StatusServiceUnavailable)
	await(`frames[0].document.body.innerText.includes("lost_contact")`)
	await(click)
	l.AwaitStatus("/readyz", http.StatusOK)

	l.SetFault("stream-outage")
	await(`document.getElementById("stream-outage").checked`)
}
