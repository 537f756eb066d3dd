// Cluster is one member of a Proto.Actor cluster, with the health runtime
// embedded. Members find each other through etcd, and share counters as grains.
//
//	go run . -etcd 127.0.0.1:2379 -http 127.0.0.1:8081
//	curl -X POST 127.0.0.1:8081/counters/visits
//	curl 127.0.0.1:8081/readyz
//
// To break a counter, give it the fault "mute" or "deadlock". The fault "none" mends a counter that is mute.
//
//	curl -X POST 127.0.0.1:8081/counters/visits/faults/mute
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/cluster/clusterproviders/etcd"
	"github.com/asynkron/protoactor-go/cluster/identitylookup/disthash"
	"github.com/asynkron/protoactor-go/remote"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	etcdhealth "github.com/nodehealth/nodehealth/backends/etcd"
	"github.com/nodehealth/nodehealth/backends/protocluster"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

type counter struct {
	total int64
	fault string
}

func (c *counter) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *wrapperspb.Int64Value:
		c.add(ctx, message.Value)
	case *wrapperspb.StringValue:
		c.fault = message.Value
		ctx.Respond(wrapperspb.Int64(c.total))
	}
}

func (c *counter) add(ctx actor.Context, amount int64) {
	switch c.fault {
	case "mute":
	case "deadlock":
		_ = ctx.RequestFuture(ctx.Self(), wrapperspb.Int64(amount), time.Hour).Wait()
	default:
		c.total += amount
		ctx.Respond(wrapperspb.Int64(c.total))
	}
}

func main() {
	endpoint := flag.String("etcd", "127.0.0.1:2379", "the address of etcd")
	addr := flag.String("http", "127.0.0.1:8081", "where to serve the counters and the probes")
	lease := flag.Duration("lease", 15*time.Second, "how long etcd keeps a member that it does not hear from")
	options := actors.DefaultOptions()
	flag.DurationVar(&options.StallTimeout, "stall-timeout", options.StallTimeout, "how long an actor may stand still")
	flag.Parse()
	if err := run(*endpoint, *addr, *lease, options); err != nil {
		log.Fatal(err)
	}
}

func run(endpoint, addr string, lease time.Duration, options actors.Options) error {
	if lease < 3*time.Second {
		return fmt.Errorf("-lease is %s, and must be 3s or more", lease)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// An outage of etcd that can evict a member must show in a probe first.
	options.SampleInterval = lease / 10
	health, err := actors.New(addr, actors.WithOptions(options))
	if err != nil {
		return err
	}
	// The cluster goes on serving without etcd, so etcd is no part of readiness.
	registry, err := etcdhealth.Open(health, "etcd", endpoint, backends.AsSecondary(),
		backends.StoreOptions(actors.Override(func(o *actors.Options) { o.StoreDownAfter = lease / 3 })))
	if err != nil {
		return err
	}
	defer registry.Close()

	// Every actor is watched, and so is each grain. An actor that is deadlocked fails liveness.
	system := actor.NewActorSystem()
	if _, err := health.WatchSystem(system); err != nil {
		return err
	}
	kind := cluster.NewKind("counter", actor.PropsFromProducer(func() actor.Actor { return &counter{} }))

	provider, err := etcd.NewWithConfig("/protoactor", clientv3.Config{Endpoints: []string{endpoint}, DialOptions: []grpc.DialOption{leasesOf(lease)}})
	if err != nil {
		return err
	}
	c := cluster.New(system,
		cluster.Configure("counters", provider, disthash.New(), remote.Configure("127.0.0.1", 0), cluster.WithKinds(kind)))

	// The member is ready once it has joined, and asks for a restart if it is evicted, but not while etcd is away.
	member, err := protocluster.Watch[*cluster.ClusterTopology](health, c.ActorSystem, c.Gossip,
		protocluster.RequireMembership(), protocluster.FatalOnEviction(), protocluster.ProviderStore(registry.Store))
	if err != nil {
		return err
	}
	defer member.Remove()

	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", probes.Handler(health, probes.WithComponentNames()))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { log.Print(server.Serve(listener)) }()
	defer server.Close()

	health.Start()
	defer health.Close()
	c.StartMember()
	defer c.Shutdown(true)
	mux.HandleFunc("POST /counters/{name}", func(w http.ResponseWriter, r *http.Request) {
		askCounter(c, w, r.PathValue("name"), wrapperspb.Int64(1))
	})
	mux.HandleFunc("POST /counters/{name}/faults/{fault}", func(w http.ResponseWriter, r *http.Request) {
		askCounter(c, w, r.PathValue("name"), wrapperspb.String(r.PathValue("fault")))
	})
	health.SetState(messages.Running)

	<-ctx.Done()
	return health.Drain(context.Background(), time.Second)
}

// leasesOf lengthens the provider's leases, for which the provider has no option. Its leases last three seconds, so
// any longer pause of etcd would evict every member for good. A lease survives a pause of up to two thirds of its length.
func leasesOf(length time.Duration) grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
	) error {
		if grant, ok := request.(*etcdserverpb.LeaseGrantRequest); ok {
			grant.TTL = int64(length.Seconds())
		}
		return invoke(ctx, method, request, reply, conn, opts...)
	})
}

func askCounter(c *cluster.Cluster, w http.ResponseWriter, name string, message proto.Message) {
	reply, err := c.Request(name, "counter", message)
	total, ok := reply.(*wrapperspb.Int64Value)
	if err != nil || !ok {
		http.Error(w, "the counter did not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, total.Value)
}
