package actors_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheProcessWarnsBeforeItsDescriptorsRunOut(t *testing.T) {
	h := realNode(t, changed(func(o *actors.Options) { o.StallTimeout, o.SampleInterval = time.Second, 100*time.Millisecond }))
	h.Start()
	must(h.AddProcess())
	process := func() *messages.Component { return must(h.Health(t.Context())).Find("process") }

	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	open := len(must(os.ReadDir("/proc/self/fd")))
	limit := 10 * open
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(limit), Max: usual.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()
	eventually(t, func() bool { return process().Details.(*messages.ProcessDetails).DescriptorLimit == int64(limit) }, "a reading")
	assert.NotEqual(t, messages.ReasonDescriptorsLow, process().Reason)

	for range 8 * open {
		defer must(os.Open(os.DevNull)).Close()
	}
	eventually(t, func() bool { return findingOf(process().Verdict) == "DEGRADED descriptors_low" }, "the warning")
}
