// A module of its own, so that what only tests need is not in a user's module graph.
module github.com/nodehealth/nodehealth/integration

go 1.26.0

// The rest comes from the main module, through go.work. So add a module with "go get", and do not tidy.
require (
	github.com/chromedp/cdproto v0.160.1
	github.com/chromedp/chromedp v0.24.0
	github.com/creack/pty v1.1.24
	github.com/twmb/franz-go/pkg/kfake v0.0.0-20260918054303-01f206a7e32c
)

require github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
