package grpcwatch_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/grpchealth"
)

func ExampleServer() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	options, err := grpcwatch.Server(health, "api")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(options...)
	grpchealth.Register(server, health) // and your own services

	listener, err := net.Listen("tcp", "127.0.0.1:9090")
	if err != nil {
		log.Fatal(err)
	}
	health.Start()
	health.SetState(messages.Running)
	log.Fatal(server.Serve(listener))
}

func ExampleClient() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	payments, err := grpcwatch.Client(health, "payments")
	if err != nil {
		log.Fatal(err)
	}
	payments.Store.Operation("shop.Payments.AwaitSettlement").MeantToBlock() // a unary long poll

	conn, err := grpc.NewClient("127.0.0.1:9091", append(payments.DialOptions, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
}

// A service that fails its calls is a secondary store in trouble, so the node stays ready.
func Example() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		return status.Error(codes.Unavailable, "the card network is away")
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	payments, err := grpcwatch.Client(health, "payments")
	if err != nil {
		log.Fatal(err)
	}
	conn, err := grpc.NewClient(listener.Addr().String(), append(payments.DialOptions, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	health.Start()
	health.SetState(messages.Running)

	ctx := context.Background()
	_ = conn.Invoke(ctx, "/shop.Payments/Charge", &emptypb.Empty{}, &emptypb.Empty{}) // as a generated client does

	report, err := health.Health(ctx)
	if err != nil {
		log.Fatal(err)
	}
	store := report.Find("secondaryStores/payments").Details.(*messages.StoreDetails)
	fmt.Println("failing:", store.FailingOperations, "ready:", report.Ready)
	// Output: failing: [shop.Payments.Charge] ready: true
}
