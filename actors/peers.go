package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/messages"
)

func init() {
	peers.Add = func(host peers.Host, config peers.Config) (*peers.Peers, func(), error) {
		return host.(*NodeHealth).addPeers(config)
	}
}

// addPeers is for package actors/peers and the simulator, which bring the gossip.
func (h *NodeHealth) addPeers(config peers.Config) (_ *peers.Peers, remove func(), _ error) {
	w := h.wire(peers.Kind, messages.PathPeers, []ComponentOption{OnRemove(func() { h.liveness.Consult(nil) })})
	config.Heard = h.liveness.Wake
	added, err := enrol(w, with(peers.New, config))
	if err != nil {
		return nil, nil, err
	}
	h.liveness.Consult(added.inner)
	return added.inner, added.remove, nil
}
