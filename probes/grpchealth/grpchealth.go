// Package grpchealth serves a node's health as the gRPC health service, grpc.health.v1. Kubernetes' gRPC probes and
// grpc-health-probe speak that protocol. Call [Register] on your own server, before the server begins to serve.
//
// A request names a service:
//
//	"" or "readiness"    SERVING while the node can serve
//	"liveness"           SERVING unless a restart would help
//	a component's path   SERVING unless that component is DOWN, as in "stores/events"
//
// Check answers NOT_FOUND for any other name. Watch sends the status at once, and again at each change. List gives
// the two probes and the children of the report's root. No answer holds an error's text or a stack.
package grpchealth

import (
	"context"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/ask"
	"github.com/nodehealth/nodehealth/probes/internal/feed"
)

const (
	readiness = "readiness"
	liveness  = "liveness"
)

type servingStatus = healthpb.HealthCheckResponse_ServingStatus

// Option is an argument of [Register]. The zero value does nothing.
type Option struct {
	hideNames bool
}

// WithoutComponentNames treats a path such as "stores/events" as unknown, so that only the children of the report's
// root can be asked for. List never names the deeper components. But without this option, a caller can guess a name
// and learn whether the component exists.
func WithoutComponentNames() Option { return Option{hideNames: true} }

// Register adds the health service to a gRPC server. Call [actors.NodeHealth.Drain] before
// GracefulStop. Drain ends the open watches, which GracefulStop would wait on for ever.
func Register(registrar grpc.ServiceRegistrar, health *actors.NodeHealth, options ...Option) {
	hideNames := slices.Contains(options, WithoutComponentNames())
	healthpb.RegisterHealthServer(registrar, &server{health: health, events: feed.New(health.Subscribe), hideNames: hideNames})
}

type server struct {
	healthpb.UnimplementedHealthServer
	health    *actors.NodeHealth
	events    *feed.Feed
	hideNames bool
}

func (s *server) Check(ctx context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	current, err := s.statusOf(inCallersTrace(ctx), request.GetService())
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	if current == healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, status.Error(codes.NotFound, `unknown service: ask for "readiness", "liveness" or a component's path`)
	}
	return &healthpb.HealthCheckResponse{Status: current}, nil
}

func (s *server) List(ctx context.Context, _ *healthpb.HealthListRequest) (*healthpb.HealthListResponse, error) {
	report, err := ask.Report(inCallersTrace(ctx), s.health)
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	statuses := map[string]*healthpb.HealthCheckResponse{
		readiness: {Status: serving(report.Ready)},
		liveness:  {Status: serving(report.Live)},
	}
	for _, child := range report.Components {
		statuses[child.Name] = &healthpb.HealthCheckResponse{Status: serving(child.Status != messages.Down)}
	}
	return &healthpb.HealthListResponse{Statuses: statuses}, nil
}

// statusOf returns UNKNOWN with an error. Readiness and liveness do not wait for a report, because a kubelet acts on
// them, and a slow report must not restart the node.
func (s *server) statusOf(ctx context.Context, service string) (servingStatus, error) {
	switch {
	case service == "" || service == readiness:
		return serving(s.health.Ready()), nil
	case service == liveness:
		return serving(s.health.Live()), nil
	case s.hideNames && strings.Contains(service, "/"):
		return healthpb.HealthCheckResponse_SERVICE_UNKNOWN, nil
	}
	report, err := ask.Report(ctx, s.health)
	if err != nil {
		return healthpb.HealthCheckResponse_UNKNOWN, err
	}
	component := report.Find(service)
	if component == nil {
		return healthpb.HealthCheckResponse_SERVICE_UNKNOWN, nil
	}
	return serving(component.Status != messages.Down), nil
}

func serving(yes bool) servingStatus {
	if yes {
		return healthpb.HealthCheckResponse_SERVING
	}
	return healthpb.HealthCheckResponse_NOT_SERVING
}

func inCallersTrace(ctx context.Context) context.Context {
	headers := propagation.MapCarrier{}
	for _, name := range (propagation.TraceContext{}).Fields() {
		headers[name] = strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",")
	}
	return ask.InCallersTrace(ctx, headers)
}
