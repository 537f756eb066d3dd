package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/internal/stall"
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
	added, err := enrol(w, func(base stall.Base, _ component.Settings) *peers.Peers {
		return peers.New(base, config, h.liveness.Wake)
	})
	if err != nil {
		return nil, nil, err
	}
	h.liveness.Consult(added.inner)
	return added.inner, added.remove, nil
}
