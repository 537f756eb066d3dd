package otelenv

import (
	"fmt"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
)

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
