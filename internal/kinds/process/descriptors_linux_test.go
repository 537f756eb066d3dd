package process

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
)

func TestDescriptorsAreCountedOnAnyKernelEvenWithNoneLeft(t *testing.T) {
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: usual.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()
	assert.Positive(t, listDescriptors(64).Used) // first, since it may start the poller, which takes some
	assert.Equal(t, listDescriptors(64), readDescriptors())
	for file, err := os.Open(os.DevNull); err == nil; file, err = os.Open(os.DevNull) {
		defer file.Close()
	}
	assert.Equal(t, rules.Supply{Used: 64, Limit: 64}, listDescriptors(64))
	assert.GreaterOrEqual(t, readDescriptors().Share(), 1.0, "some that were inherited may lie past the limit")
}

func BenchmarkReadingSupplies(b *testing.B) {
	c := cgroup{root: os.DirFS("/")}
	for b.Loop() {
		readDescriptors()
		c.memory()
	}
}
