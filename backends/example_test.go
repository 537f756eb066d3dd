package backends_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

// The report names the calls that fail in the host's own words.
func ExampleWithOperation() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer service.Close()

	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	transport, err := httpwatch.Transport(health, "payments", http.DefaultTransport, backends.AsSecondary())
	if err != nil {
		log.Fatal(err)
	}
	health.Start()

	ctx := backends.WithOperation(context.Background(), "charge")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, service.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		log.Fatal(err)
	}
	response.Body.Close()

	report, err := health.Health(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Find("secondaryStores/payments").Details.(*messages.StoreDetails).FailingOperations)
	// Output: [charge]
}
