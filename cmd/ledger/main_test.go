package main

import (
	"flag"
	"testing"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

// These tests mostly wait for real ledgers, so more of them fit than the one for each core that go test allows. With
// many more at once, leases would lapse for want of a core.
func TestMain(m *testing.M) {
	atOnce := "7"
	if testkit.UnderRace {
		atOnce = "5"
	}
	_ = flag.Set("test.parallel", atOnce) // the flag exists, and a value on the command line still wins
	m.Run()
}
