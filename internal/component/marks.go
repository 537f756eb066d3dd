package component

import (
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// The marks that a host can put on its errors.
var (
	ErrNeedsRestart  = errors.New("needs a restart")
	ErrNeedsOperator = errors.New("needs an operator")
	ErrDoubtful      = errors.New("the caller's or the store's")
	ErrStream        = errors.New("a stream error")
)

// ErrNilFunction is the cause when the host passes nil for a function.
var ErrNilFunction = errors.New("its function is nil")

// NeedsRestart reports whether err is marked as an error that only a restart cures. It calls err's methods, and so must
// not be called under a cell's mutex.
func NeedsRestart(err error) bool { return errchain.Is(err, ErrNeedsRestart) }
