package main

import (
	"flag"
	"testing"
)

// These tests mostly wait for real ledgers, so more of them fit than the one for each core that go test allows. With
// many more at once, leases would lapse for want of a core.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "5") // the flag exists, and a value on the command line still wins
	m.Run()
}
