package sqlwatch_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const path = "stores/orders"

// open gives the probe a connector of its own, so that the log of f has only the host's calls.
func open(t *testing.T, node *drill.Node, f *fake) *sql.DB {
	db, err := sqlwatch.OpenDB(node.NodeHealth, "orders", f, sqlwatch.ProbeThrough(&fake{}))
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func second[T any](_ T, err error) error { return err }

// exercise logs all that a host can see of a DB, among what its driver sees.
func exercise(t *testing.T, db *sql.DB, f *fake) {
	for _, query := range []string{"insert", "convert", "fail"} {
		for _, args := range [][]any{nil, {1, "a"}, {[]int{1}}, {true}, {1.5}, {struct{}{}}, {sql.Named("a", 1)}} {
			_, err := db.Exec(query, args...)
			f.note("exec: %v, the driver's own: %v", err, err == f.err) //nolint:errorlint // it must not be wrapped
			rows, err := db.Query(query, args...)
			f.note("query: %v", err)
			if err != nil {
				continue
			}
			types, err := rows.ColumnTypes()
			require.NoError(t, err)
			f.note("%+v", *types[0])
			for rows.Next() {
				f.note("row")
			}
			f.note("%v %v %v", rows.Err(), rows.NextResultSet(), rows.Close())
		}
	}
	f.note("ping: %v", db.Ping())
	for _, opts := range []*sql.TxOptions{{ReadOnly: true}, {Isolation: sql.LevelSerializable}} {
		f.note("begin: %v", second(db.BeginTx(t.Context(), opts)))
	}
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, second(db.BeginTx(ctx, nil)))
	cancel()
	drill.Eventually(t, func(c *assert.CollectT) { require.Zero(c, db.Stats().InUse) })
	f.note("kept after the rollback: %d", db.Stats().Idle)
}

func TestADriverBehavesAsItDoesUnwatched(t *testing.T) {
	node := drill.NewNode(t, drill.Patient)
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			refusal := errors.New("refused")
			bare, watched := &fake{shape: shape, err: refusal}, &fake{shape: shape, err: refusal}
			for f, db := range map[*fake]*sql.DB{bare: sql.OpenDB(bare), watched: open(t, node, watched)} {
				exercise(t, db, f)
				require.Same(t, f, db.Driver())
				require.NoError(t, db.Close())
				require.True(t, f.closed)
			}
			require.Equal(t, bare.calls(), watched.calls())
		})
	}
}

func TestEveryKindOfDriverShowsALeakAndNoLeakWhereThereIsNone(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for _, name := range []string{"none", "validates", "resets, validates"} {
		tests[name] = func(t *testing.T) {
			node := drill.NewNode(t, drill.Crowded)
			db := open(t, node, &fake{shape: shapes[name]})
			db.SetMaxOpenConns(1)
			rows, err := db.Query("select")
			require.NoError(t, err)
			require.Contains(t, node.StallClock(messages.StallDrivers).Fact, "rows")
			require.NoError(t, rows.Close())
			node.Await("liveness", messages.Up, "")
		}
	}
	tests["the driver's own connection is at work"] = func(t *testing.T) {
		node := drill.NewNode(t, drill.Crowded)
		db := open(t, node, &fake{})
		db.SetMaxOpenConns(1)
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
		node.StayLive()
		drill.Callers(t, 1, db.PingContext)
		require.NoError(t, conn.Raw(func(raw any) error {
			require.IsType(t, &oldConn{}, sqlwatch.Unwrap(raw))
			node.Outlast(drill.StallTimeout * 3 / 2)
			return nil
		}))
	}
	drill.Together(t, len(tests), tests)
}

func TestErrorsOfAnUnknownDriver(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want messages.CallCounts
	}{
		"its own":       {errors.New("refused"), messages.CallCounts{Doubtful: 3}},
		"the network's": {&net.OpError{Op: "read", Err: errors.New("reset")}, messages.CallCounts{Failed: 3}},
		"a SQLSTATE":    {fmt.Errorf("wrapped: %w", stateError("23505")), messages.CallCounts{Succeeded: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			node := drill.NewNode(t, drill.Patient)
			db := open(t, node, &fake{err: c.err})
			for range 2 {
				require.Error(t, second(db.Exec("fail")))
			}
			rows, err := db.Query("fail")
			require.NoError(t, err)
			for rows.Next() {
				require.NoError(t, rows.Err())
			}
			require.ErrorIs(t, rows.Err(), c.err)
			node.AwaitCalls(path, c.want)
		})
	}
}

type stateError string

func (e stateError) Error() string    { return string(e) }
func (e stateError) SQLState() string { return string(e) }

func TestAPanicInTheDriverLeavesNoCallUnderWay(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	db := open(t, node, &fake{shape: shapes["execs"]})
	require.Panics(t, func() { _, _ = db.Exec("panic") })
	conn, err := db.Conn(t.Context()) // a call that was left on it would now pass for rows that nobody reads
	require.NoError(t, err)
	defer conn.Close()
	node.Outlast(drill.StallTimeout * 3 / 4)
	require.Zero(t, node.Store(t, path).Calls)
	require.Empty(t, node.Store(t, path).ServerWait)
}

// frozen is a connector that does not heed its context.
type frozen struct {
	fake
	thawed  chan struct{}
	waiting atomic.Int32
}

func (f *frozen) Connect(ctx context.Context) (driver.Conn, error) {
	f.waiting.Add(1)
	defer f.waiting.Add(-1)
	<-f.thawed
	return f.fake.Connect(ctx)
}

func TestAProbeThatItsDriverHoldsIsLeftBehindAndThenClosed(t *testing.T) {
	t.Parallel()
	node, f := drill.NewNode(t), &frozen{thawed: make(chan struct{})}
	db, err := sqlwatch.OpenDB(node.NodeHealth, "orders", f)
	require.NoError(t, err)
	drill.Eventually(t, func(c *assert.CollectT) { require.GreaterOrEqual(c, f.waiting.Load(), int32(2)) })
	close(f.thawed)
	node.AwaitReady(true)
	require.NoError(t, db.Close())
	drill.Eventually(t, func(c *assert.CollectT) { require.Equal(c, f.count("connect"), f.count("close")) })
}

func TestClosingTheDBTakesItOutOfTheReport(t *testing.T) {
	node := drill.NewNode(t)
	db := open(t, node, &fake{})
	require.Equal(t, "orders", sqlwatch.StoreOf(db).Name())

	taken := &fake{}
	require.ErrorContains(t, second(sqlwatch.OpenDB(node.NodeHealth, "orders", taken)), "taken")
	require.False(t, taken.closed, "it is still the caller's")

	require.NoError(t, db.Close())
	require.Nil(t, sqlwatch.StoreOf(db))
	drill.Eventually(t, func(c *assert.CollectT) { require.Nil(c, node.Report(c).Find(path)) })
	open(t, node, &fake{})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	node := drill.NewNode(t)
	require.ErrorContains(t, second(sqlwatch.OpenDB(nil, "orders", &fake{})), "runtime is nil")
	require.ErrorContains(t, second(sqlwatch.OpenDB(node.NodeHealth, "orders", nil)), "connector is nil")
	require.ErrorContains(t, second(sqlwatch.Open(node.NodeHealth, "orders", "oracle", "")), `unknown driver "oracle"`)
	swapped := second(sqlwatch.Open(node.NodeHealth, "orders", "postgres://app:hunter2@db/orders", "postgres"))
	require.ErrorContains(t, swapped, "unknown driver")
	require.NotContains(t, swapped.Error(), "hunter2")
}
