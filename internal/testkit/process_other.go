//go:build !unix

package testkit

import "os/exec"

// Terminate skips the test: it needs SIGTERM.
func (p *Process) Terminate() { p.t.Skip("needs Unix signals") }

// HangUp skips the test.
func (p *Process) HangUp() { p.t.Skip("needs Unix signals") }

// Pause skips the test: it needs SIGSTOP.
func (p *Process) Pause() { p.t.Skip("needs Unix signals") }

// Resume skips the test: it needs SIGCONT.
func (p *Process) Resume() { p.t.Skip("needs Unix signals") }

// Without Unix a child is killed only by the test's cleanup.
type tether struct{}

func startTethered(cmd *exec.Cmd) (*tether, error) { return &tether{}, cmd.Start() }

func (*tether) cut() {}
