package bank

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/seam"
)

type uncounted struct{}

func (uncounted) Begin()        {}
func (uncounted) End()          {}
func (uncounted) AppendQueued() {}
func (uncounted) AppendDone()   {}

func TestAnAccountThatIsSweptIsRebuiltForItsNextDeposit(t *testing.T) {
	b, err := New(Config{Journal: &journal{}, Commands: uncounted{}, MaxInFlight: func() int { return 1 }, System: seam.NewSystem()})
	require.NoError(t, err)
	for n := range 200 {
		receipt, err := b.Deposit(t.Context(), Deposit{Account: "alice", Amount: 1})
		require.NoError(t, err)
		require.EqualValues(t, n+1, receipt.Balance)
		b.Sweep(0)
	}
}
