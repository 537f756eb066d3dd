package natshealth

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// KeyValue returns a bucket whose calls are recorded as "get", "put", "create", "update" and "delete".
func (js *JetStream) KeyValue(ctx context.Context, name string) (jetstream.KeyValue, error) {
	return js.watchBucket(js.JetStream.KeyValue(ctx, name))
}

// CreateKeyValue creates a bucket, whose calls are recorded as [JetStream.KeyValue] describes.
func (js *JetStream) CreateKeyValue(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	return js.watchBucket(js.JetStream.CreateKeyValue(ctx, config))
}

// UpdateKeyValue updates a bucket, whose calls are recorded as [JetStream.KeyValue] describes.
func (js *JetStream) UpdateKeyValue(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	return js.watchBucket(js.JetStream.UpdateKeyValue(ctx, config))
}

// CreateOrUpdateKeyValue creates or updates a bucket, whose calls are recorded as [JetStream.KeyValue] describes.
func (js *JetStream) CreateOrUpdateKeyValue(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	return js.watchBucket(js.JetStream.CreateOrUpdateKeyValue(ctx, config))
}

func (js *JetStream) watchBucket(opened jetstream.KeyValue, err error) (jetstream.KeyValue, error) {
	if err != nil {
		return nil, err
	}
	return bucket{opened, js}, nil
}

type bucket struct {
	jetstream.KeyValue
	js *JetStream
}

func (b bucket) Get(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	return record(ctx, b.js, "get", func() (jetstream.KeyValueEntry, error) { return b.KeyValue.Get(ctx, key) })
}

func (b bucket) GetRevision(ctx context.Context, key string, revision uint64) (jetstream.KeyValueEntry, error) {
	return record(ctx, b.js, "get", func() (jetstream.KeyValueEntry, error) { return b.KeyValue.GetRevision(ctx, key, revision) })
}

func (b bucket) Put(ctx context.Context, key string, value []byte) (uint64, error) {
	return record(ctx, b.js, "put", func() (uint64, error) { return b.KeyValue.Put(ctx, key, value) })
}

func (b bucket) PutString(ctx context.Context, key, value string) (uint64, error) {
	return b.Put(ctx, key, []byte(value))
}

func (b bucket) Create(ctx context.Context, key string, value []byte, opts ...jetstream.KVCreateOpt) (uint64, error) {
	return record(ctx, b.js, "create", func() (uint64, error) { return b.KeyValue.Create(ctx, key, value, opts...) })
}

func (b bucket) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return record(ctx, b.js, "update", func() (uint64, error) { return b.KeyValue.Update(ctx, key, value, revision) })
}

func (b bucket) Delete(ctx context.Context, key string, opts ...jetstream.KVDeleteOpt) error {
	_, err := record(ctx, b.js, "delete", func() (none struct{}, _ error) { return none, b.KeyValue.Delete(ctx, key, opts...) })
	return err
}

func (b bucket) Purge(ctx context.Context, key string, opts ...jetstream.KVDeleteOpt) error {
	_, err := record(ctx, b.js, "delete", func() (none struct{}, _ error) { return none, b.KeyValue.Purge(ctx, key, opts...) })
	return err
}
