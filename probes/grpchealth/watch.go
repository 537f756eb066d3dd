package grpchealth

import (
	"context"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/feed"
)

const (
	// lookEvery is how often a watch reads the status with no event. No event comes when a component is added that
	// is already UP, or when the aggregator is stuck.
	lookEvery = time.Second
	// lateWatch is the length of a watch that begins after the drain. A client that checks its connection's health
	// begins a new watch with no back-off. If each watch ended at once, the client would spin until the server stops.
	lateWatch = 250 * time.Millisecond
)

func (s *server) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	ctx, service := stream.Context(), request.GetService()
	events := s.events.Open() // before the first look, so that no change falls between the two
	defer events.Close()
	look := time.Tick(lookEvery)

	end := s.health.Drained()
	select {
	case <-end:
		late, cancel := context.WithTimeout(ctx, lateWatch)
		defer cancel()
		end = late.Done()
	default:
	}

	sent := servingStatus(-1)
	for ended := false; ; ended = awaitNews(ctx, service, events, look, end) {
		current, _ := s.statusOf(ctx, service) // UNKNOWN tells of the error, and the watch goes on
		if err := ctx.Err(); err != nil {
			return status.FromContextError(err).Err()
		}
		if current != sent {
			if err := stream.Send(&healthpb.HealthCheckResponse{Status: current}); err != nil {
				return err
			}
			sent = current
		}
		if ended {
			return nil
		}
	}
}

// awaitNews returns when the service's status may have changed, or the watch must end.
func awaitNews(ctx context.Context, service string, events *feed.Reader, look <-chan time.Time, end <-chan struct{}) (ended bool) {
	matters := func(change *messages.Change) bool {
		// The root, whose path is empty, changes whenever readiness or liveness does.
		return change.Path == service || change.Path == "" && (service == readiness || service == liveness)
	}
	for {
		select {
		case <-events.Ready():
			if events.Changed(matters) {
				return false
			}
		case <-look:
			return false
		case <-ctx.Done():
			return false
		case <-end:
			return true
		}
	}
}
