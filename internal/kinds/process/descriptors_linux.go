package process

import (
	"errors"
	"math"
	"os"
	"syscall"

	"github.com/nodehealth/nodehealth/internal/rules"
)

const descriptorsFolder = "/proc/self/fd"

func readDescriptors() (supply rules.Supply) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt64 {
		return supply
	}
	// From Linux 6.2 on, the folder's size is the number of descriptors. Reading the size needs no listing and no
	// descriptor.
	if folder, err := os.Stat(descriptorsFolder); err == nil && folder.Size() > 0 {
		return rules.Supply{Used: folder.Size(), Limit: int64(limit.Cur)}
	}
	return listDescriptors(int64(limit.Cur))
}

func listDescriptors(limit int64) rules.Supply {
	switch open, err := os.ReadDir(descriptorsFolder); {
	case errors.Is(err, syscall.EMFILE):
		return rules.Supply{Used: limit, Limit: limit}
	case err != nil:
		return rules.Supply{}
	default:
		return rules.Supply{Used: int64(len(open)) - 1, Limit: limit} // less the listing's own
	}
}
