package messages

import "time"

// SubscriptionReading is what a subscription's reader finds in one sample.
type SubscriptionReading struct {
	Partitions []PartitionReading // the partitions that run on this node
	Parked     int64              // entries set aside after failing
}

// PartitionReading is where a subscription stands in one partition.
type PartitionReading struct {
	Partition int
	Position  int64
	// Lag is the number of entries that are still to be handled. With filters or transaction markers, the lag is less
	// than the log's head minus the position.
	Lag int64
}

// SubscriptionDetails describe a subscription, as of its latest good read.
type SubscriptionDetails struct {
	Lag             int64             `json:"lag"`
	Parked          int64             `json:"parked"`
	Paused          []PausedPartition `json:"paused"`
	StuckPartitions []int             `json:"stuckPartitions"`
	SampledAt       time.Time         `json:"sampledAt,omitzero"`
	Trend           Trend             `json:"trend,omitempty"`
	CatchUpIn       Seconds           `json:"catchUpSeconds,omitempty"` // how long catching up will take; set with TrendCatchingUp
	LastError       string            `json:"lastError,omitempty"`
	// Stale says that the lag is not known now, because the latest read failed. The figures date from SampledAt.
	Stale bool `json:"stale,omitempty"`
}

// PausedPartition is a partition that the host has paused.
type PausedPartition struct {
	Partition int       `json:"partition"`
	Since     time.Time `json:"since"`
	Reason    string    `json:"reason"`
}
