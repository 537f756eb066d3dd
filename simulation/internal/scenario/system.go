package scenario

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// SystemPath is that of the actor system's own component.
const SystemPath = messages.PathActors + "/system"

// ResultLost is that of a request which its last actor takes, and does not answer.
const ResultLost Result = "lost"

// maxVia bounds the actors through which one request goes.
const maxVia = 16

var (
	via = optional("via", func(s *Step) *[]string { return &s.Via }, func(v yamlfile.Value) []string {
		return yamlfile.List(v, yamlfile.Value.Text)
	})
	requestTimeout = optional("timeout", func(s *Step) *time.Duration { return &s.Timeout }, readPeriod)
)

// SystemPaths lists the paths of the watched actor system's components. A step can neither add nor remove them.
func (n Node) SystemPaths() (paths []string) {
	for _, kind := range n.System {
		paths = append(paths, messages.PathActors+"/"+kind.Name)
	}
	if len(paths) > 0 {
		paths = append(paths, SystemPath)
	}
	return paths
}

func checkSystem(v yamlfile.Value, n Node) {
	for _, kind := range slices.Concat(n.Actors, n.System) {
		if path := messages.PathActors + "/" + kind.Name; path == SystemPath && len(n.System) > 0 {
			v.Fail("%s is the path of the actor system itself: rename that kind of actor", path)
		}
	}
	for _, path := range n.SystemPaths() {
		if slices.Contains(n.Components(), path) {
			v.Fail("%s is in both actors and system: rename one", path)
		}
	}
}

// checkRequests refuses to ask an actor whose requests nothing follows.
func (r stepReader) checkRequests(v yamlfile.Value, step Step) {
	if step.Do != ActorRequests {
		return
	}
	if len(step.Via) > maxVia {
		v.Fail("via has %d actors, which passes the limit of %d", len(step.Via), maxVia)
	}
	for _, name := range append([]string{step.Target}, step.Via...) {
		if !slices.ContainsFunc(r.node.System, func(a Actor) bool { return a.Name == name }) {
			v.Fail("%s needs actors that are declared under system, and %q is not", step.Do, name)
		}
	}
}
