package grpcwatch_test

import (
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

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
