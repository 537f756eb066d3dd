package part

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

var outside = endings{
	plan.HungHTTP:           func(s *stage.Scene) ending { return hungCall(s, newClient()) },
	plan.HungDependency:     func(s *stage.Scene) ending { return hungCall(s, dependency(s)) },
	plan.HungSocket:         hungSocket,
	plan.HungChild:          hungChild,
	plan.EmptyStream:        emptyStream,
	plan.Unavailable:        func(s *stage.Scene) ending { return retriesOnTimer(s, newClient()) },
	plan.RefusingDependency: func(s *stage.Scene) ending { return retriesOnTimer(s, dependency(s)) },
	plan.Refused:            redialsAfterSleep,
	plan.StoreAway:          storeAway,
	plan.ParkedInDriver:     parkedInDriver,
}

func dependency(s *stage.Scene) *http.Client {
	return &http.Client{Transport: stage.Must(httpwatch.Transport(s.Health, "payments", &http.Transport{}))}
}

// okUnless returns the path that the server answers at once, or else the path of a fault.
func okUnless(faulty bool, fault string) string {
	if faulty {
		return fault
	}
	return "/ok"
}

func hungCall(s *stage.Scene, client *http.Client) ending {
	return func(piece stage.Piece, faulty bool) {
		stage.Check(finish(client.Do(newGet(piece.Ctx, url(s, okUnless(faulty, "/hang"))))))
	}
}

func hungSocket(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		conn := stage.Must(net.Dial("tcp", s.Servers.HTTP))
		defer conn.Close()
		fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", okUnless(faulty, "/hang"))
		stage.Must(io.ReadAll(conn))
	}
}

// hungChild runs the shop's own program, which only fetches a URL when it is given one.
func hungChild(s *stage.Scene) ending {
	program := stage.Must(os.Executable())
	return func(_ stage.Piece, faulty bool) {
		stage.Must(exec.Command(program, url(s, okUnless(faulty, "/hang"))).Output())
	}
}

func emptyStream(s *stage.Scene) ending {
	ctx, name := context.Background(), fmt.Sprint("orders", os.Getpid())
	js := stage.Must(jetstream.New(stage.Must(nats.Connect(s.Servers.NATS))))
	stream := stage.Must(js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.MemoryStorage}))
	consumer := stage.Must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy}))
	orders := stage.Must(consumer.Messages())
	return func(piece stage.Piece, faulty bool) {
		if !faulty {
			stage.Must(js.Publish(piece.Ctx, name, nil))
		}
		stage.Must(orders.Next())
	}
}

func retriesOnTimer(s *stage.Scene, client *http.Client) ending {
	return func(piece stage.Piece, faulty bool) {
		ctx, cancel := context.WithCancel(piece.Ctx)
		defer cancel()
		for pause := s.Beat(); ; pause = min(2*pause, 5*s.Beat()) {
			if err := finish(client.Do(newGet(ctx, url(s, okUnless(faulty, "/unavailable"))))); err == nil {
				return
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	}
}

// redialsAfterSleep backs off for longer and longer, so that in the end a whole look can pass with no attempt.
func redialsAfterSleep(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		address := s.Servers.HTTP
		if faulty {
			address = s.Servers.Refusing
		}
		for pause := s.Beat(); ; pause = min(2*pause, s.StallTimeout/2) {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				conn.Close()
				return
			}
			time.Sleep(pause)
		}
	}
}

// storeAway is in a watched call to a secondary store whose probe fails. No work says that it waits on that store.
func storeAway(s *stage.Scene) ending {
	client := newClient()
	get := stage.Must(s.Health.AddSecondaryStore("cache", probe(s))).Operation("get")
	return func(piece stage.Piece, faulty bool) {
		stage.Check(get.Do(piece.Ctx, func(ctx context.Context) error {
			return finish(client.Do(newGet(ctx, url(s, okUnless(faulty, "/hang")))))
		}))
	}
}

// parkedInDriver has a driver that holds its lock while it reconnects. The calls and the probe wait on that lock.
func parkedInDriver(s *stage.Scene) ending {
	var lock sync.Mutex
	reconnect, lost := redialsAfterSleep(s), make(chan struct{})
	go func() {
		<-lost
		lock.Lock()
		defer lock.Unlock()
		lost <- struct{}{}
		reconnect(stage.Piece{}, true)
	}()
	loseConnection := sync.OnceFunc(func() {
		lost <- struct{}{}
		<-lost
	})
	send := func(context.Context) error {
		lock.Lock()
		defer lock.Unlock()
		return nil
	}
	publish := stage.Must(s.Health.AddStore("broker", send)).Operation("publish")
	return func(piece stage.Piece, faulty bool) {
		if faulty {
			loseConnection()
		}
		stage.Check(publish.Do(piece.Ctx, send))
	}
}

func probe(s *stage.Scene) func(context.Context) error {
	client := newClient()
	return func(ctx context.Context) error {
		defer time.AfterFunc(s.Beat(), func() { s.SlowProbe.Store(true) }).Stop()
		away := s.Ending == plan.StoreAway && s.Faulty.Load()
		return finish(client.Do(newGet(ctx, url(s, okUnless(away, "/unavailable")))))
	}
}
