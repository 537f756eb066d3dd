//go:build unix

package testkit

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"
)

// Terminate sends SIGTERM, and does not wait.
func (p *Process) Terminate() { p.t.Helper(); p.signal(syscall.SIGTERM) }

// HangUp sends SIGHUP.
func (p *Process) HangUp() { p.t.Helper(); p.signal(syscall.SIGHUP) }

// Pause sends SIGSTOP.
func (p *Process) Pause() { p.t.Helper(); p.signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (p *Process) Resume() { p.t.Helper(); p.signal(syscall.SIGCONT) }

// Adopt has a descendant that left the process's group killed along with it.
func (p *Process) Adopt(pid int) {
	p.t.Helper()
	require.NoError(p.t, p.tether.hold(pid))
}

func (p *Process) signal(s syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(s), "signal %s", p.cmd)
}

// A tether is a shell that reads process ids from a pipe, and kills them when
// the pipe closes, as the kernel makes it do however the test binary dies.
// Unlike Linux's parent-death signal it reaches grandchildren, and works on macOS.
type tether struct {
	pipe io.Writer
	cut  func()
}

const tetherScript = `while read -r id; do ids="$ids $id"; done; kill -s KILL -- $ids`

func startTethered(cmd *exec.Cmd) (*tether, error) {
	shell := exec.Command("/bin/sh", "-c", tetherScript)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of the test's Ctrl-C
	pipe, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	t := &tether{pipe: pipe, cut: sync.OnceFunc(func() {
		pipe.Close()
		_ = shell.Wait() // kill fails when nothing was left to kill
	})}

	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = !cmd.SysProcAttr.Setsid // either makes it a group's leader
	if err := cmd.Start(); err != nil {
		t.cut()
		return nil, err
	}
	return t, t.hold(-cmd.Process.Pid)
}

func (t *tether) hold(id int) error {
	_, err := fmt.Fprintln(t.pipe, id)
	return err
}
