package actors

import (
	"errors"
	"net"

	"github.com/nodehealth/nodehealth/internal/kinds/listener"
)

// Listener is a [net.Listener] whose accept loop is watched.
type Listener struct{ handle[*listener.Listener] }

// AddListener wraps a listener. Liveness fails if the node is RUNNING and nothing calls Accept for StallTimeout, or if
// the listener stays closed for as long. The health probes are served on another port, so they would not notice a dead
// accept loop by themselves.
//
// Make this the outermost wrapper. A wrapper that limits connections must be inside it, or a wait for a free slot would
// look like a dead loop. The options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddListener(name string, inner net.Listener, options ...ComponentOption) (*Listener, error) {
	w := h.wire(listener.Kind, name, options)
	w.refuseIf(inner == nil, errors.New("it is nil"))
	return add[Listener](w, with(listener.New, inner))
}

// Accept implements [net.Listener]. The connection is the inner listener's own.
func (l *Listener) Accept() (net.Conn, error) { return l.inner.Accept() }

// Close implements [net.Listener]. To close the listener on purpose while the node stays RUNNING, also call
// [Listener.Remove].
func (l *Listener) Close() error { return l.inner.Close() }

// Addr implements [net.Listener].
func (l *Listener) Addr() net.Addr { return l.inner.Addr() }

// Remove stops watching, and leaves the listener open.
func (l *Listener) Remove() { l.remove() }
