//go:build !nodehealth_delays

package wakeup

import "github.com/nodehealth/nodehealth/internal/seam"

// delay does nothing, and is compiled away. See delay.go.
func delay(seam.Scheduler) {}
