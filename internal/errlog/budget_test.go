package errlog

import (
	"errors"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheBoundFallsOnTheNoisy(t *testing.T) {
	w := newWorld()
	w.config.Stored = nil
	long := strings.Repeat("x", text.MaxEntry)
	quiet, noisy := w.NewLog("quiet", 10), w.NewLog("noisy", 10_000)
	quiet.Add(errors.New(long), Circumstances{})
	records := make([]*Records, 8)
	for i := range records {
		records[i] = w.NewRecords()
	}
	for i := range 10_000 { // 40 MB of errors and 32 MB of records
		w.now += time.Second
		noisy.Add(errors.New(long), Circumstances{})
		w.run()
		r := records[i%len(records)]
		r.add(epoch, slog.LevelInfo, long, draft{})
		require.LessOrEqual(t, w.Used(), int64(64<<20))
	}

	assert.Equal(t, []string{long}, texts(quiet))
	assert.Len(t, records[0].List(), maxRecords)
	kept := texts(noisy)
	require.Len(t, kept, 10_000)
	assert.Equal(t, noteTrimmed, kept[0])
	assert.Equal(t, long, kept[len(kept)-1])
}

func TestFairShare(t *testing.T) {
	assert.EqualValues(t, 45, fairShare([]int64{500, 10, 60}, 100))
	assert.EqualValues(t, 100, fairShare([]int64{10, 60}, 100))
}

func TestRecordsKeepTheLastAndGiveWayOldestFirst(t *testing.T) {
	w := newWorld()
	r := w.NewRecords()
	assert.Equal(t, []messages.LogRecord{}, r.List())
	for i := range 2500 {
		r.add(epoch, slog.LevelWarn, strconv.Itoa(i), draft{})
	}
	require.Len(t, r.List(), maxRecords)
	assert.Equal(t, messages.LogRecord{At: epoch, Level: slog.LevelWarn, Message: "1500"}, r.List()[0])

	r.trim(w.Used() / 10)
	assert.Equal(t, "2400", r.List()[0].Message)

	r.Release()
	r.add(epoch, slog.LevelWarn, "late", draft{})
	assert.Empty(t, r.List())
	assert.Zero(t, w.Used())
	assert.Empty(t, maps.Collect(w.accounts.Range))
}

func TestARecordIsCutAsAWhole(t *testing.T) {
	r := newWorld().NewRecords()
	long := strings.Repeat("x", 3000)
	r.add(epoch, slog.LevelInfo, long, draft{budget: r.budget}.with("a", "short").with("b", long).with("c", long))
	got := r.List()[0]
	assert.Equal(t, long, got.Message)
	assert.Equal(t, "short", got.Attributes["a"])
	assert.InDelta(t, 1000, len(got.Attributes["b"]), 90)
	assert.NotContains(t, got.Attributes, "c")
}
