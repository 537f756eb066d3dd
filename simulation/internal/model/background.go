package model

import (
	"context"
	"net"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// job has one run at a time.
type job struct {
	*component
	*actors.Job
	run *piece
}

func addJob(c *component) (part, error) {
	handle, err := c.host.Health.AddJob(c.Name, c.options...)
	return &job{component: c, Job: handle}, err
}

func (j *job) do(step scenario.Step) error {
	if !j.run.blocked() {
		j.begin()
	}
	j.run.change(step.Wait)
	if step.Do == scenario.JobEnd {
		j.run.end(step.Result)
	}
	return nil
}

func (j *job) begin() {
	run := j.newPiece(j.path, j.Progress)
	j.run = run
	j.host.World.Go(func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		_ = j.Do(ctx, func(context.Context) error { // the error is the one that the step asked for
			run.hold()
			if run.result == scenario.ResultCancelled {
				cancel()
			}
			return callErrors[run.result]
		})
	})
}

// loop runs under NodeHealth.Loop, and waits for work that never comes.
type loop struct {
	*component
	end    func() // nil unless the loop runs
	result scenario.Result
}

func addLoop(c *component) (part, error) { //nolint:unparam // the table of kinds needs this signature
	l := &loop{component: c}
	l.run()
	c.host.World.Settle()
	return l, nil
}

// Remove does nothing, since the runtime cannot remove a loop. The scenario's reader refuses such a step.
func (*loop) Remove() {}

func (l *loop) run() {
	ctx, end := context.WithCancel(context.Background())
	l.end = end
	l.host.World.Go(func() {
		_ = l.host.Health.Loop(l.Name, func() error { // the error is the one that the step asked for
			l.host.await(ctx)
			return callErrors[l.result]
		}, l.options...)
	})
}

func (l *loop) do(step scenario.Step) error {
	switch {
	case step.Do == scenario.LoopRun && l.end == nil:
		l.run()
	case step.Do == scenario.LoopEnd && l.end != nil:
		l.end()
		l.end, l.result = nil, step.Result
	}
	return nil
}

// listener is the loop that accepts on a watched socket.
type listener struct {
	*component
	*actors.Listener
	socket *socket
	stuck  *piece // the loop, while it is stuck with a connection
}

func addListener(c *component) (_ part, err error) {
	l := &listener{component: c, socket: &socket{host: c.host}}
	l.socket.open, l.socket.close = context.WithCancel(c.life)
	l.Listener, err = c.host.Health.AddListener(c.Name, l.socket, c.options...)
	if err != nil {
		return nil, err
	}
	c.host.World.Go(func() {
		for {
			if _, err := l.Accept(); err != nil {
				return
			}
			l.stuck.hold()
		}
	})
	c.host.World.Settle()
	return l, nil
}

func (l *listener) do(step scenario.Step) error {
	switch step.Do {
	case scenario.ListenerBlock:
		if !l.stuck.blocked() {
			l.stuck = l.newPiece(l.path, nil)
			l.socket.connect()
		}
		l.stuck.change(step.Wait)
	case scenario.ListenerUnblock:
		l.stuck.release()
	case scenario.ListenerClose:
		return l.Close()
	}
	return nil
}

// socket is a [net.Listener] whose Accept waits in the simulation.
type socket struct {
	host    *Host
	open    context.Context
	close   func()
	connect func() // makes the Accept that is waiting return
}

func (s *socket) Accept() (net.Conn, error) {
	ctx, connect := context.WithCancel(s.open)
	defer connect()
	s.connect = connect
	s.host.await(ctx)
	if s.open.Err() != nil {
		return nil, net.ErrClosed
	}
	return nil, nil // nobody uses the connection
}

func (s *socket) Close() error {
	s.close()
	return nil
}

func (*socket) Addr() net.Addr { return &net.TCPAddr{} }
