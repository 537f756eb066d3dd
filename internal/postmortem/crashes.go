package postmortem

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// crashOutput is the Go runtime's one file for crashes. The recorder that opened its folder last owns it.
var crashOutput struct {
	sync.Mutex
	owner *disk
}

func (d *disk) catchCrashes() error {
	file, err := os.OpenFile(filepath.Join(d.folder.path, crashFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return err
	}
	defer file.Close()
	crashOutput.Lock()
	defer crashOutput.Unlock()
	crashOutput.owner = d
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

// releaseCrashes lets go of the crash output, unless the caller is panicking. A panic runs a deferred Close before
// the Go runtime prints it, and that crash is the one to record.
func (d *disk) releaseCrashes() {
	crashOutput.Lock()
	defer crashOutput.Unlock()
	if crashOutput.owner == d && !evidence.Here().Panicking() {
		crashOutput.owner = nil
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // it fails only to copy a file
	}
}
