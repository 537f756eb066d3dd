package otelenv_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

func ExampleSetup() {
	ctx := context.Background()
	sdk, err := otelenv.Setup(ctx, otelenv.WithServiceName("orders"), otelenv.WithPrometheusHandler())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sdk.Shutdown(ctx) }()

	health, err := actors.New("node-1",
		actors.WithTracerProvider(sdk.TracerProvider()),
		actors.WithMeterProvider(sdk.MeterProvider()),
		actors.WithLogger(slog.New(sdk.LogHandler(slog.NewTextHandler(os.Stderr, nil)))))
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	health.Start()

	// A real node mounts the handler on its mux: mux.Handle("/metrics", sdk.MetricsHandler())
	scrape := httptest.NewRecorder()
	sdk.MetricsHandler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	fmt.Println(scrape.Code)
	// Output: 200
}
