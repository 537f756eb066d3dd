package peers

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/require"
)

// BenchmarkGossip meters what one node sends, at the real pace and with a key, once its fleet has settled. An
// operation is a second. Run it for three minutes, since a hundred members exchange their states every 90s:
//
//	go test -run '^$' -bench Gossip -benchtime 180x -timeout 30m ./actors/peers
func BenchmarkGossip(b *testing.B) {
	for _, size := range []struct{ members, stores int }{{3, 1}, {3, 1000}, {100, 1}, {100, 100}} {
		b.Run(fmt.Sprintf("members=%d/stores=%d", size.members, size.stores), func(b *testing.B) {
			config, nodes := Config{Key: key}, []*node{}
			for i := range size.members {
				n := startNode(b, fmt.Sprint("ledger-7d9c5b6f4-", 10000+i), config, func(*memberlist.Config) {})
				options := n.Options()
				options.StallTimeout = 20 * time.Second // a hundred runtimes share this process, and must not stall for that
				require.NoError(b, n.SetOptions(options))
				for store := range size.stores {
					_, err := n.AddStore(fmt.Sprint("store-", store), func(context.Context) error { return nil })
					require.NoError(b, err)
				}
				nodes = append(nodes, n)
				config.Join = []string{nodes[0].gossip.Addr()}
			}
			for _, n := range nodes {
				require.Eventually(b, func() bool { return n.gossip.list.NumMembers() == size.members }, 5*time.Minute, 100*time.Millisecond)
			}
			sent := func() (bytes int64) {
				for _, n := range nodes {
					bytes += n.line.sent.Load()
				}
				return bytes
			}
			time.Sleep(45 * time.Second) // for the news of each start and of its first stall timeout, which is not what is measured
			before := sent()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(float64(sent()-before)/b.Elapsed().Seconds()/float64(size.members), "B/s/node")
		})
	}
}
