package redishealth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

type probeConn struct {
	client redis.UniversalClient
	// noCluster is set once a server has refused CLUSTER INFO. To ask again would only fill its logs.
	noCluster atomic.Bool
}

func (c *probeConn) Ping(ctx context.Context) (err error) {
	// go-redis does not look at the context while it waits for a reply.
	stop := context.AfterFunc(ctx, c.Close)
	defer func() {
		stopped := stop()
		if !stopped {
			err = ctx.Err()
		}
	}()
	cluster, ok := c.client.(*redis.ClusterClient)
	if !ok {
		return c.check(ctx, c.client)
	}
	var anyMaster atomic.Bool
	err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		anyMaster.Store(true)
		return c.check(ctx, master)
	})
	if err == nil && !anyMaster.Load() {
		return errors.New("no master of the cluster has a slot")
	}
	return err
}

// check pings one server. It also asks for the cluster's state, because a cluster's members answer PING while they
// refuse every key.
func (c *probeConn) check(ctx context.Context, server redis.Cmdable) error {
	// A user who may not PING has been answered all the same.
	if err := server.Ping(ctx).Err(); err != nil && !redis.IsPermissionError(err) {
		return err
	}
	if c.noCluster.Load() {
		return nil
	}
	info, err := server.ClusterInfo(ctx).Result()
	if _, refused := errors.AsType[redis.Error](err); refused {
		c.noCluster.Store(true)
		return nil
	}
	if err == nil && infoField(info, "cluster_state") == "fail" {
		return fmt.Errorf("the cluster's state is fail, with %s of 16384 slots served", infoField(info, "cluster_slots_ok"))
	}
	return err
}

func infoField(info, name string) string {
	_, rest, _ := strings.Cut(info, name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func (c *probeConn) Close() { _ = c.client.Close() }
