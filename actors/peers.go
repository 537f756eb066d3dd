package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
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
	w, err := h.wire(peers.Kind, messages.PathPeers, []ComponentOption{OnRemove(func() { h.liveness.Consult(nil) })})
	if err != nil {
		return nil, nil, err
	}
	added, p, err := enrol(h, peers.Kind, w, func(cell component.Cell) *peers.Peers {
		return peers.New(cell, &h.board, config, h.liveness.Wake)
	})
	if err != nil {
		return nil, nil, err
	}
	h.liveness.Consult(p)
	return p, added.remove, nil
}
