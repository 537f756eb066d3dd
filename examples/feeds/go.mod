module github.com/nodehealth/nodehealth/examples/feeds

go 1.26.0

// The rest comes from the main module, through go.work.
require (
	github.com/go-chi/chi/v5 v5.5.0
	github.com/lib/pq v1.12.3
)
