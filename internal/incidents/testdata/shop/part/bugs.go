package part

import (
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/grpcwatch"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/onerow"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
	"github.com/nodehealth/nodehealth/messages"
)

var bugs = endings{
	plan.LeakedLock:    leakedLock,
	plan.LockOrder:     lockOrder,
	plan.NestedRead:    nestedRead,
	plan.CallsBack:     callsBack,
	plan.NoReader:      noReader,
	plan.NoSender:      noSender,
	plan.DeadWorker:    deadWorker,
	plan.NeverDone:     neverDone,
	plan.LostSignal:    lostSignal,
	plan.LeakedPermits: leakedPermits,
	plan.UnclosedPipe:  unclosedPipe,
	plan.StopsComing:   stopsComing,
	plan.DeadEngine:    deadEngine,
	plan.EmptyPool:     emptyPool,

	plan.LeakedRows:       leakedRows,
	plan.UnreadPartition:  unreadPartition,
	plan.BrokenConnection: brokenConnection,
	plan.SilentConnection: silentConnection,
}

// leakedLock skips an Unlock on its error path.
func leakedLock(*stage.Scene) ending {
	var lock sync.Mutex
	return func(_ stage.Piece, faulty bool) {
		for range 2 {
			lock.Lock()
			if faulty {
				continue
			}
			lock.Unlock()
		}
	}
}

// lockOrder takes two locks, while an auditor takes them the other way round.
func lockOrder(*stage.Scene) ending {
	var from, to sync.Mutex
	audit := make(chan struct{})
	go func() {
		<-audit
		to.Lock()
		defer to.Unlock()
		audit <- struct{}{}
		from.Lock()
		defer from.Unlock()
	}()
	return func(_ stage.Piece, faulty bool) {
		from.Lock()
		defer from.Unlock()
		if faulty {
			audit <- struct{}{}
			<-audit
		}
		to.Lock()
		defer to.Unlock()
	}
}

// nestedRead takes a read lock twice, and a writer comes in between.
func nestedRead(*stage.Scene) ending {
	var lock sync.RWMutex
	return func(_ stage.Piece, faulty bool) {
		lock.RLock()
		defer lock.RUnlock()
		if faulty {
			go func() {
				lock.Lock()
				defer lock.Unlock()
			}()
			for lock.TryRLock() {
				lock.RUnlock()
				time.Sleep(time.Millisecond)
			}
		}
		lock.RLock()
		defer lock.RUnlock()
	}
}

// callsBack wants the lock that the work at the head of the chain holds.
func callsBack(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		if faulty {
			s.WorkLock.Lock()
			defer s.WorkLock.Unlock()
		}
	}
}

// noReader sends to a consumer that gives up at its first bad item.
func noReader(*stage.Scene) ending {
	items := make(chan bool)
	go func() {
		for bad := range items {
			if bad {
				return
			}
		}
	}()
	return func(_ stage.Piece, faulty bool) {
		for range 2 {
			items <- faulty
		}
	}
}

// noSender waits for a result that the error path does not send. Nothing else then holds the channel.
func noSender(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		result := make(chan struct{})
		go func() {
			if !faulty {
				result <- struct{}{}
			}
		}()
		<-result
	}
}

// deadWorker asks a worker that exits without an answer, under a context that nobody cancels.
func deadWorker(*stage.Scene) ending {
	questions, answers := make(chan bool), make(chan struct{})
	go func() {
		for bad := range questions {
			if bad {
				return
			}
			answers <- struct{}{}
		}
	}()
	return func(piece stage.Piece, faulty bool) {
		ctx, cancel := context.WithCancel(piece.Ctx)
		defer cancel()
		questions <- faulty
		select {
		case <-answers:
		case <-ctx.Done():
		}
	}
}

// neverDone has one of three tasks return before its Done.
func neverDone(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		var tasks sync.WaitGroup
		for task := range 3 {
			tasks.Add(1)
			go func() {
				if faulty && task == 1 {
					return
				}
				tasks.Done()
			}()
		}
		tasks.Wait()
	}
}

// lostSignal waits with no condition to check, and the signal comes first.
func lostSignal(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		ready := sync.NewCond(new(sync.Mutex))
		signal := func() {
			ready.L.Lock()
			defer ready.L.Unlock()
			ready.Signal()
		}
		if faulty {
			signal()
		}
		ready.L.Lock()
		defer ready.L.Unlock()
		if !faulty {
			go signal()
		}
		ready.Wait()
	}
}

// leakedPermits keeps a permit for each item that fails.
func leakedPermits(*stage.Scene) ending {
	const limit = 4
	permits := semaphore.NewWeighted(limit)
	return func(piece stage.Piece, faulty bool) {
		for range limit + 1 {
			stage.Check(permits.Acquire(piece.Ctx, 1))
			if !faulty {
				permits.Release(1)
			}
		}
	}
}

// unclosedPipe reads from an encoder that does not close the pipe when it fails.
func unclosedPipe(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		reader, writer := io.Pipe()
		go func() {
			stage.Must(writer.Write([]byte("header")))
			if !faulty {
				writer.Close()
			}
		}()
		stage.Must(io.ReadAll(reader))
	}
}

// stopsComing cuts off whatever brings the work. The work that never comes counts as a piece under way.
func stopsComing(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		if faulty {
			s.Stopped.Store(true)
			s.Begin()
		}
	}
}

// deadEngine is a store within the process. A write takes its mutex twice, and its probe needs that mutex too.
func deadEngine(s *stage.Scene) ending {
	var lock sync.Mutex
	read := func(context.Context) error {
		lock.Lock()
		defer lock.Unlock()
		return nil
	}
	write := stage.Must(s.Health.AddStore("engine", read)).Operation("write")
	return func(piece stage.Piece, faulty bool) {
		stage.Check(write.Do(piece.Ctx, func(ctx context.Context) error {
			lock.Lock()
			defer lock.Unlock()
			if faulty {
				return read(ctx)
			}
			return nil
		}))
	}
}

// emptyPool does not give its one connection back on an error path.
func emptyPool(s *stage.Scene) ending {
	pool := make(chan struct{}, 1)
	pool <- struct{}{}
	query := stage.Must(s.Health.AddStore("database", probe(s))).Operation("query")
	try := func(ctx context.Context, faulty bool) error {
		ctx, cancel := context.WithTimeout(ctx, 4*s.Beat())
		defer cancel()
		return query.Do(ctx, func(ctx context.Context) error {
			select {
			case <-pool:
			case <-ctx.Done():
				return ctx.Err()
			}
			if faulty {
				return io.ErrUnexpectedEOF
			}
			pool <- struct{}{}
			return nil
		})
	}
	return func(piece stage.Piece, faulty bool) {
		for try(piece.Ctx, faulty) != nil {
			runtime.Gosched()
		}
	}
}

// leakedRows leaks each connection of a pool. Every piece of work then waits at a query that is not to blame.
func leakedRows(s *stage.Scene) ending {
	const limit = 3
	db := stage.Must(sqlwatch.OpenDB(s.Health, "database", onerow.Connector{}))
	db.SetMaxOpenConns(limit)
	leakAll := sync.OnceFunc(func() {
		for range limit {
			hasRefunds(db)
		}
	})
	return func(piece stage.Piece, faulty bool) {
		if faulty {
			leakAll()
		}
		stage.Check(db.QueryRowContext(piece.Ctx, "select count(*) from orders").Scan(new(int)))
	}
}

// unreadPartition gets an entry in each of three partitions, and leaves those of one partition unread. The first entry
// that is left counts as a piece under way.
func unreadPartition(s *stage.Scene) ending {
	var partitions [3]struct{ position, lag atomic.Int64 }
	read := func(context.Context) (messages.SubscriptionReading, error) {
		var reading messages.SubscriptionReading
		for i := range partitions {
			p := &partitions[i]
			reading.Partitions = append(reading.Partitions, messages.PartitionReading{Partition: i, Position: p.position.Load(), Lag: p.lag.Load()})
		}
		return reading, nil
	}
	stage.Must(s.Health.AddStore("broker", probe(s)))
	stage.Must(s.Health.AddSubscription("views", "orders", read, actors.Critical()))
	begin := sync.OnceValue(s.Begin)
	return func(_ stage.Piece, faulty bool) {
		for i := range partitions {
			if faulty && i == 1 {
				begin()
				partitions[i].lag.Add(1)
				continue
			}
			partitions[i].position.Add(1)
		}
	}
}

// brokenConnection has a client that closes its own connection before each call to a dependency that is well. The host
// says so in a critical condition. The first call that fails counts as a piece under way.
func brokenConnection(s *stage.Scene) ending {
	var broken atomic.Bool
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && broken.Load() {
			conn.Close()
		}
		return conn, err
	}
	var options []backends.Option
	if s.HasProbe {
		options = append(options, backends.WithProbe(probe(s)))
	}
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	client := &http.Client{Transport: stage.Must(httpwatch.Transport(s.Health, "payments", transport, options...))}
	condition := stage.Must(s.Health.AddCondition("connection", actors.Critical()))
	stage.Check(condition.Set(messages.Verdict{Status: messages.Up}))
	begin := sync.OnceValue(s.Begin)
	return func(piece stage.Piece, faulty bool) {
		if faulty {
			begin()
			broken.Store(true)
		}
		err := finish(client.Do(newGet(piece.Ctx, url(s, "/ok"))))
		if err != nil {
			stage.Check(condition.Set(messages.Verdict{Status: messages.Down, Reason: "broken", Message: err.Error()}))
		}
	}
}

// silentConnection calls a gRPC service over one connection, which a middlebox forgets. The probe connects afresh.
func silentConnection(s *stage.Scene) ending {
	connect := func(address string, options ...grpc.DialOption) *grpc.ClientConn {
		options = append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))
		return stage.Must(grpc.NewClient("passthrough:///"+address, options...))
	}
	charge := func(ctx context.Context, conn *grpc.ClientConn) error {
		return conn.Invoke(ctx, "/shop.Payments/Charge", new(emptypb.Empty), new(emptypb.Empty))
	}
	payments := stage.Must(grpcwatch.Client(s.Health, "payments", backends.WithProbe(func(ctx context.Context) error {
		fresh := connect(s.Servers.GRPC)
		defer fresh.Close()
		return charge(ctx, fresh)
	})))
	conn := connect(s.Servers.Middlebox, payments.DialOptions...)
	stage.Check(charge(context.Background(), conn)) // so that the connection is open before any fault
	try := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 4*s.Beat())
		defer cancel()
		return charge(ctx, conn)
	}
	return func(piece stage.Piece, faulty bool) {
		for faulty && try(piece.Ctx) == nil {
			time.Sleep(s.Beat() / 10) // the middlebox has yet to hear of the fault
		}
		for try(piece.Ctx) != nil {
			runtime.Gosched()
		}
	}
}
