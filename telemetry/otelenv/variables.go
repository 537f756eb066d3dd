package otelenv

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/nodehealth/nodehealth/internal/text"
)

// variable is the name of an environment variable.
type variable string

func (v variable) value() string { return os.Getenv(string(v)) }

// standardNames may be written in any case. A name that the host has registered itself is taken as it is.
var standardNames = []string{
	"otlp", "console", "prometheus", "none", "grpc", "http/protobuf", "gzip",
	"tracecontext", "baggage", "b3", "b3multi", "jaeger", "xray", "ottrace",
}

// list returns the members of a list, less the empty and the repeated ones.
func (v variable) list() (members []string) {
	for member := range strings.SplitSeq(v.value(), ",") {
		member = strings.TrimSpace(member)
		if lower := strings.ToLower(member); slices.Contains(standardNames, lower) {
			member = lower
		}
		if member != "" && !slices.Contains(members, member) {
			members = append(members, member)
		}
	}
	return members
}

// environment is locked while a call of Setup reads and changes the environment.
var environment sync.Mutex

// present sets the variable to value until restore is called. The SDK and autoexport take their settings only from the
// environment, and accept fewer spellings than the specification does. A variable that already has the value is not
// touched.
func (v variable) present(value string) (restore func()) {
	original := v.value()
	if value == original {
		return func() {}
	}
	_ = os.Setenv(string(v), value) // the name and the value are ones that it held, or a part of them
	return func() { _ = os.Setenv(string(v), original) }
}

// withTidyEnvironment presents each list and each choice in its plain form while use runs.
func withTidyEnvironment(use func() error) error {
	variables := []variable{"OTEL_RESOURCE_ATTRIBUTES", "OTEL_METRICS_PRODUCERS"}
	for _, setting := range []string{"PROTOCOL", "COMPRESSION", "HEADERS"} {
		for _, of := range []signal{"", traces + "_", metrics + "_", logs + "_"} {
			variables = append(variables, variable("OTEL_EXPORTER_OTLP_"+string(of)+setting))
		}
	}
	environment.Lock()
	defer environment.Unlock()
	for _, v := range variables {
		restore := v.present(strings.Join(v.list(), ","))
		defer restore()
	}
	return use()
}

// describe lists those of the variables that are set.
func describe(variables ...variable) string {
	var set []string
	for _, v := range variables {
		if v.value() != "" {
			set = append(set, fmt.Sprintf("%s=%q", v, text.Mask(v.value())))
		}
	}
	return cmp.Or(strings.Join(set, ", "), "OTLP exporter")
}

const propagatorsVariable variable = "OTEL_PROPAGATORS"

// propagatorOfEnvironment returns the propagators that the environment lists, or else the specification's default.
// As the specification says, an unknown name is a warning and is skipped.
func propagatorOfEnvironment() propagation.TextMapPropagator {
	if names := propagatorsVariable.list(); len(names) > 0 {
		listed, err := autoprop.TextMapPropagator(names...)
		if err != nil {
			otel.Handle(fmt.Errorf("%s: %w", propagatorsVariable, err))
		}
		if listed != nil {
			return listed
		}
	}
	return propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})
}

// signal is a kind of telemetry, as the variables spell it.
type signal string

const (
	traces  signal = "TRACES"
	metrics signal = "METRICS"
	logs    signal = "LOGS"
)

// exportersOf has autoexport make each exporter that is asked for, and has use turn each into an option of its provider.
// It returns those that it made even with an error, so that they get shut down.
func exportersOf[Exporter, CreateOption, Option any](
	ctx context.Context, s signal, create func(context.Context, ...CreateOption) (Exporter, error), use func(Exporter) Option,
) (made []Option, err error) {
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
		made = append(made, use(exporter))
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
