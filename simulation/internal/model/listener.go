package model

import (
	"context"
	"net"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// listener is a [net.Listener], and the loop that accepts on it.
type listener struct {
	host    *Host
	path    string
	handle  *actors.Listener
	wake    func() // ends the wait in Accept
	closed  bool
	blocked *piece // the loop, if it is stuck with a connection
}

func (h *Host) addListener(name string) (remove func(), err error) {
	spec, err := declared(h.node.Listeners, name, func(l scenario.Listener) string { return l.Name })
	if err != nil {
		return nil, err
	}
	options, err := h.wiring(spec.Wiring)
	if err != nil {
		return nil, err
	}
	l := &listener{host: h, path: messages.PathListeners + "/" + name}
	l.handle, err = h.Health.AddListener(name, l, options...)
	if err != nil {
		return nil, err
	}
	if removed := h.listeners[name]; removed != nil {
		removed.blocked.release()
		_ = removed.Close() // it never fails
	}
	h.listeners[name] = l
	h.World.Go(l.loop)
	h.World.Settle()
	return l.handle.Remove, nil
}

func (l *listener) loop() {
	for _, err := l.handle.Accept(); err == nil; _, err = l.handle.Accept() {
		l.blocked.hold()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	if !l.closed {
		ctx, wake := context.WithCancel(context.Background())
		defer wake()
		l.wake = wake
		_ = l.host.World.Await(ctx, nil) // only the context can end it
	}
	if l.closed {
		return nil, net.ErrClosed
	}
	return nil, nil // nobody uses the connection
}

func (l *listener) Close() error {
	l.closed = true
	l.wake()
	return nil
}

func (*listener) Addr() net.Addr { return &net.TCPAddr{} }

func (l *listener) do(step scenario.Step) error {
	switch step.Do {
	case scenario.ListenerBlock:
		if l.blocked == nil {
			l.blocked = l.host.newPiece(l.path, WorkName(l.path), func() {})
			l.wake()
		}
		l.blocked.change(step.Wait)
	case scenario.ListenerUnblock:
		l.blocked.release()
		l.blocked = nil
	case scenario.ListenerClose:
		return l.handle.Close()
	default:
		return unknownAction(step)
	}
	return nil
}
