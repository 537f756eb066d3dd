package page_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/probes/internal/page"
)

// The tests in a browser are in integration/page.

func TestOnlyThePagesFilesAreServedAndUnderItsPolicy(t *testing.T) {
	for path, want := range map[string]int{"/": 200, "/assets/main.js": 200, "/assets": 404, "/assets/": 404, "/../page.go": 404} {
		response := httptest.NewRecorder()
		page.Serve(response, httptest.NewRequest(http.MethodGet, path, nil), path[1:])
		require.Equal(t, want, response.Code, path)
		if want == http.StatusOK {
			assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
	}
}
