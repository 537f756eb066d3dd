// Package scope has what the manual's samples may use without declaring it. A whole program may import only the
// packages that this file leads to.
package scope

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/etcd"
	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/backends/kafka"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/backends/postgres"
	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
	"github.com/nodehealth/nodehealth/probes/grpchealth"
	"github.com/nodehealth/nodehealth/probes/systemd"
	"github.com/nodehealth/nodehealth/simulation"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

// One use of each import that no declaration below needs.
var _ = []any{
	slog.New, os.Getenv, signal.Notify, synctest.Test, assert.True, require.True, kgo.NewClient,
	peers.Start, backends.AsSecondary, etcd.Open, grpcwatch.Client, httpwatch.Handler, kafka.Open, natshealth.Open,
	postgres.Open, redishealth.Open, sqlwatch.Open, messages.Up, probes.Handler, grpchealth.Register, systemd.Notify,
	otelenv.Setup,
}

// Any service.
var (
	ctx              context.Context
	health           *actors.NodeHealth
	dsn, url, target string

	mux, adminMux *http.ServeMux
	router        http.Handler
	logging       func(http.Handler) http.Handler
	transport     http.RoundTripper
	grpcServer    *grpc.Server
	credentials   grpc.DialOption

	ping, bill, appendEvent func(context.Context) error
	ErrConflict             = errors.New("conflict")
	consumersByPartition    func() map[int]string

	tasks      chan func()
	deliveries chan string
	handle     func(string)
	loaded     *x509.Certificate
	heard      atomic.Int64

	connect              func(context.Context) (stream string, err error)
	partitionsWithNoTask func(stream string) []int
	startTasks           func(stream string, partitions []int) error
)

// The service in examples/service.
var (
	s struct {
		node, databaseURL, redisURL string
		billEvery, drainDelay       time.Duration
		options                     []actors.Option
	}
	shop struct{ bill func(context.Context) error }
)

// An actor node.
var (
	system     *actor.ActorSystem
	newManager actor.Producer
	audit      func(actor.Context)
)

type (
	account struct{ actor.Actor }
	report  struct{ actor.Actor }
)

// A test.
var (
	t    *testing.T
	sim  *simulation.Simulation
	wire func(*actors.NodeHealth, func(context.Context) error, func(context.Context, func()) error)
)
