package part

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

func newClient() *http.Client { return &http.Client{Transport: &http.Transport{}} }

func url(s *stage.Scene, path string) string { return "http://" + s.Servers.HTTP + path }

func answeredAfter(s *stage.Scene, wait time.Duration) string {
	return url(s, "/after?wait="+wait.String())
}

func newGet(ctx context.Context, url string) *http.Request {
	return stage.Must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
}

// finish reads a response to its end. Callers make the call themselves, so that each waits at a line of its own.
func finish(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
