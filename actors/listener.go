package actors

import (
	"errors"
	"net"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/listener"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// Listener is a [net.Listener] whose accept loop is watched.
type Listener struct {
	handle
	listener *listener.Listener
}

// AddListener wraps a listener. Liveness fails if the node is RUNNING and nothing calls Accept for StallTimeout, or if
// the listener stays closed for as long. The health probes are served on another port, so they would not notice a dead
// accept loop by themselves.
//
// Make this the outermost wrapper. A wrapper that limits connections must be inside it, or a wait for a free slot would
// look like a dead loop. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddListener(name string, inner net.Listener, options ...ComponentOption) (*Listener, error) {
	w := h.wire(listener.Kind, name, options)
	w.refuseIf(inner == nil, errors.New("it is nil"))
	added, l, err := enrol(w, func(base stall.Base, settings component.Settings) *listener.Listener {
		return listener.New(base, settings, inner)
	})
	return orNil(&Listener{added, l}, err)
}

// Accept implements [net.Listener]. The connection is the inner listener's own.
func (l *Listener) Accept() (net.Conn, error) { return l.listener.Accept() }

// Close implements [net.Listener]. To close the listener on purpose while the node stays RUNNING, also call
// [Listener.Remove].
func (l *Listener) Close() error { return l.listener.Close() }

// Addr implements [net.Listener].
func (l *Listener) Addr() net.Addr { return l.listener.Addr() }

// Remove stops watching, and leaves the listener open.
func (l *Listener) Remove() { l.remove() }
