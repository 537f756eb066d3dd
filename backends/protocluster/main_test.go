package protocluster_test

import (
	"testing"

	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func TestMain(m *testing.M) { drill.Main(m) }
