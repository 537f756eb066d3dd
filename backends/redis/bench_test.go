//go:build unix

package redishealth_test

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func BenchmarkWatched(b *testing.B) {
	s, node := startServer(b), drill.NewNode(b, func(o *actors.Options) { *o = actors.DefaultOptions() })
	bare := redis.NewClient(&redis.Options{Addr: s.Addr})
	defer bare.Close()
	watched, err := redishealth.OpenConfig(node.NodeHealth, "cache", &redis.Options{Addr: s.Addr})
	require.NoError(b, err)
	defer watched.Close()
	require.NoError(b, bare.Set(b.Context(), "k", "value", 0).Err())
	drill.Compare(b,
		func() error { return bare.Get(b.Context(), "k").Err() },
		func() error { return watched.Get(b.Context(), "k").Err() })
}
