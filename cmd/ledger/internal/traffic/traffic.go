// Package traffic is the ledger's own customers, so that there is always something to watch.
package traffic

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"strconv"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
)

// MaxRate is the most deposits a second that can be asked for.
const MaxRate = 100_000

const (
	accounts           = 100
	maxAmount          = 100
	depositsPerPayment = 5
	maxUnderWay        = 512 // past this limit new customers go away, as real ones would
)

// Customers make deposits and send payments. They ignore errors: the health report shows those.
type Customers struct {
	PerSecond int
	Active    func() bool
	Deposit   func(context.Context, bank.Deposit) (bank.Receipt, error)
	Pay       func(context.Context, bank.Deposit) error
}

// Run makes deposits until ctx ends, and then waits for those that are under way.
func (c Customers) Run(ctx context.Context) {
	if c.PerSecond == 0 {
		return
	}
	var underWay errgroup.Group
	underWay.SetLimit(maxUnderWay)
	pace := rate.NewLimiter(rate.Limit(c.PerSecond), 1+c.PerSecond/100)
	for n := 0; pace.Wait(ctx) == nil; n++ {
		if !c.Active() {
			continue
		}
		underWay.TryGo(func() error {
			_, err := c.Deposit(ctx, anyDeposit(""))
			return err
		})
		if n%depositsPerPayment == 0 {
			underWay.TryGo(func() error { return c.Pay(ctx, anyDeposit(rand.Text())) })
		}
	}
	_ = underWay.Wait()
}

func anyDeposit(key string) bank.Deposit {
	return bank.Deposit{Account: account(mathrand.IntN(accounts)), Amount: 1 + mathrand.Int64N(maxAmount), Key: key}
}

func account(n int) string { return "traffic-" + strconv.Itoa(n) }

// AccountIn returns one of the customers' accounts, in a wanted partition if there is one.
func AccountIn(wanted func(partition int) bool) string {
	for n := range accounts {
		if wanted(bank.PartitionOf(account(n))) {
			return account(n)
		}
	}
	return account(0)
}
