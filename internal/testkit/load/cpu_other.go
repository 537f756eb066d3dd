//go:build !unix

package load

import "time"

// cpuTime is measured only on Unix.
func cpuTime() time.Duration { return 0 }
