package telemetry_test

import (
	"context"
	"fmt"
	"log"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/nodehealth/nodehealth/actors"
)

// A host gives its providers to package actors, which records to them.
func Example() {
	reader := sdkmetric.NewManualReader()
	health, err := actors.New("node-1", actors.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	health.Start()

	var collected metricdata.ResourceMetrics
	for ; len(collected.ScopeMetrics) == 0; time.Sleep(time.Millisecond) { // the runtime registers its metrics in the background
		if err := reader.Collect(context.Background(), &collected); err != nil {
			log.Fatal(err)
		}
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if m.Name == "nodehealth.live" {
			fmt.Println(m.Name, m.Data.(metricdata.Gauge[int64]).DataPoints[0].Value)
		}
	}
	// Output: nodehealth.live 1
}
