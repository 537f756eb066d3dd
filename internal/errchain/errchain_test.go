package errchain_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

type cycle struct{}

func (*cycle) Error() string   { panic("Error was called") }
func (c *cycle) Unwrap() error { return c }

// fork doubles at each step, and is not comparable.
type fork []int

func (fork) Error() string     { panic("Error was called") }
func (f fork) Unwrap() []error { return []error{f, f} }

type touchy struct{}

func (touchy) Error() string { panic("Error was called") }
func (touchy) Is(error) bool { panic("Is") }
func (touchy) Unwrap() error { panic("Unwrap") }

var typedNil error = (*fs.PathError)(nil)

func TestIs(t *testing.T) {
	assert.True(t, errchain.Is(nil, nil))
	assert.False(t, errchain.Is(nil, io.EOF))
	assert.False(t, errchain.Is(io.EOF, nil))
	assert.True(t, errchain.Is(fmt.Errorf("open: %w", syscall.ENOENT), fs.ErrNotExist), "through an Is method")
	for _, bad := range []error{&cycle{}, touchy{}, typedNil} {
		assert.False(t, errchain.Is(bad, io.EOF))
		assert.True(t, errchain.Is(errors.Join(bad, io.EOF), io.EOF), "%T must not hide its sibling", bad)
	}
	assert.False(t, errchain.Is(fork{}, fork{}))
}

func TestIsAndTypeDoNotAllocate(t *testing.T) {
	err := fmt.Errorf("append: %w", errors.Join(io.EOF, context.Canceled))
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		errchain.Is(err, context.Canceled)
		errchain.Type(err)
		errchain.KindOf(err)
		_ = errchain.Settled(io.EOF)
	}))
}

type lockedFields struct {
	sync.Mutex
	fields map[string]string
}

func (e *lockedFields) Error() string { e.Lock(); defer e.Unlock(); return fmt.Sprint(e.fields) }

func TestOnlyAnErrorWithAMapAndNothingToWaitForIsSettled(t *testing.T) {
	for _, err := range []error{nil, io.EOF, &cycle{}, touchy{}, typedNil, &lockedFields{}, errors.Join(&lockedFields{})} {
		assert.True(t, errchain.Settled(err) == err, "%T", err) //nolint:errorlint,testifylint // the very same, and never printed
	}
	assert.IsType(t, fork{}, errchain.Settled(fork{}))
}

func TestType(t *testing.T) {
	for i, c := range []struct {
		err  error
		want string
	}{
		{nil, ""},
		{fmt.Errorf("read: %w", io.EOF), "*errors.errorString"},
		{fmt.Errorf("%w, %w", &net.OpError{Err: syscall.ENOENT}, io.EOF), "syscall.Errno"},
		{errchain.Mark(errors.Join(&net.DNSError{}, io.EOF), io.EOF), "*net.DNSError"},
		{errors.Join(typedNil), "*fs.PathError"},
		{&cycle{}, "*errchain_test.cycle"},
		{fork{}, "errchain_test.fork"},
		{touchy{}, "errchain_test.touchy"},
		{errchain.FromPanic("boom"), "panic"},
		{errchain.FromPanic(touchy{}), "errchain_test.touchy"},
	} {
		assert.Equal(t, c.want, errchain.Type(c.err), "case %d", i)
	}
}

func TestFromPanic(t *testing.T) {
	assert.EqualError(t, errchain.FromPanic(42), "panic: 42")
	assert.ErrorIs(t, errchain.FromPanic(io.EOF), io.EOF)
	assert.EqualError(t, errchain.FromPanic(&net.OpError{Op: "dial", Err: io.EOF}), "panic: dial: EOF")
	assert.EqualError(t, errchain.FromPanic(errors.Join(&stateful{})), "panic: <*errors.joinError>: <*errchain_test.stateful>: EOF")
	assert.EqualError(t, errchain.FromPanic(touchy{}), "panic: <errchain_test.touchy> "+errchain.NotePanicked)
}

type stateful struct{ Seen map[string]int }

func (s *stateful) Error() string { return fmt.Sprint(s.Seen) }
func (*stateful) Unwrap() error   { return io.EOF }

func TestMark(t *testing.T) {
	mark := errors.New("mark")
	assert.NoError(t, errchain.Mark(nil, mark))
	marked := errchain.Mark(io.EOF, mark)
	assert.EqualError(t, marked, "EOF")
	assert.ErrorIs(t, marked, io.EOF)
	assert.True(t, errchain.Is(errors.Join(fs.ErrClosed, fmt.Errorf("x: %w", marked)), mark))
}
