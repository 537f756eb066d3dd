package messages

import "time"

// ProcessDetails say when the process as a whole last struggled, and how close it is to its limits. A usage and its
// limit are both zero if the platform has no such figure, or sets no limit.
type ProcessDetails struct {
	LastPause          time.Time `json:"lastPause,omitzero"` // when it ended
	LastPauseLength    Seconds   `json:"lastPauseSeconds,omitempty"`
	LastStarved        time.Time `json:"lastStarved,omitzero"`
	LastMemoryPressure time.Time `json:"lastMemoryPressure,omitzero"`

	Descriptors      int64  `json:"descriptors,omitempty"` // the open files and sockets
	DescriptorLimit  int64  `json:"descriptorLimit,omitempty"`
	MemoryBytes      int64  `json:"memoryBytes,omitempty"` // the cgroup's usage, less what the kernel can reclaim
	MemoryLimitBytes int64  `json:"memoryLimitBytes,omitempty"`
	Goroutines       int    `json:"goroutines,omitempty"`
	PileUp           string `json:"pileUp,omitempty"` // the line at which goroutines keep piling up

	MutexWait *MutexWait `json:"mutexWait,omitempty"` // the oldest wait on a mutex, once it has lasted for stallTimeout
}

// MutexWait describes goroutines that wait on a mutex at one place, and do not get through.
type MutexWait struct {
	Line       string `json:"line,omitempty"` // such as "account.go:88"
	Goroutines int    `json:"goroutines"`
	Chain      []Link `json:"chain,omitempty"` // from the goroutine that has waited longest to the likely holder
}
