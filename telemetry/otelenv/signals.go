package otelenv

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

// signal is a kind of telemetry, as the variables spell it.
type signal string

const (
	traces  signal = "TRACES"
	metrics signal = "METRICS"
	logs    signal = "LOGS"
)

// exportersOf has autoexport make each exporter that is asked for. It returns those that it made even with an
// error, so that they get shut down.
func exportersOf[Exporter, Option any](ctx context.Context, s signal, create func(context.Context, ...Option) (Exporter, error)) (made []Exporter, err error) {
	chosen, endpoint := variable("OTEL_"+string(s)+"_EXPORTER"), s.otlp("ENDPOINT")
	names := chosen.list()
	if len(names) == 0 && endpoint.value() != "" {
		names = []string{"otlp"}
	}
	for _, name := range names {
		if name == "none" {
			continue
		}
		if err := checkEndpoint(endpoint); name == "otlp" && err != nil {
			return made, err
		}
		restore := func() {}
		if chosen.value() != "" { // unset, it means otlp
			restore = chosen.present(name)
		}
		exporter, err := create(ctx)
		restore()
		if err != nil {
			return made, fmt.Errorf("%s: %w", describe(chosen, s.otlp("PROTOCOL")), err)
		}
		made = append(made, exporter)
	}
	return made, nil
}

// checkEndpoint refuses what the exporters would take for no endpoint at all, such as "collector:4317".
func checkEndpoint(endpoint variable) error {
	value := strings.TrimSpace(endpoint.value())
	if value == "" {
		return nil
	}
	if u, err := url.Parse(value); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("%s: want a URL that starts with http:// or https://, for gRPC too", describe(endpoint))
	}
	return nil
}

// otlp returns the variable that decides an OTLP setting: the signal's own if it is set.
func (s signal) otlp(setting string) variable {
	if own := variable("OTEL_EXPORTER_OTLP_" + string(s) + "_" + setting); own.value() != "" {
		return own
	}
	return variable("OTEL_EXPORTER_OTLP_" + setting)
}
