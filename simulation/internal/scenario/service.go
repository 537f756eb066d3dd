package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// Server has routes, which steps name as they go.
type Server struct {
	Name        string `yaml:"name"`
	Required    bool   `yaml:"required,omitempty"`
	NotCritical bool   `yaml:"notCritical,omitempty"`
	Wiring      `yaml:",inline"`
}

// Job is a piece of background work, which only steps run.
type Job struct {
	Name        string        `yaml:"name"`
	Every       time.Duration `yaml:"every,omitempty"` // how often it is meant to run
	NotCritical bool          `yaml:"notCritical,omitempty"`
	Wiring      `yaml:",inline"`
}

// Listener is one with an accept loop.
type Listener struct {
	Name   string `yaml:"name"`
	Wiring `yaml:",inline"`
}

// Loop is one that must last as long as the node.
type Loop struct {
	Name   string `yaml:"name"`
	Wiring `yaml:",inline"`
}

var (
	server   = target(messages.PathRoutes)
	job      = target(messages.PathJobs)
	listener = target(messages.PathListeners)
	loop     = target(messages.PathLoops)

	route  = required("route", func(s *Step) *string { return &s.Route }, yamlfile.Value.Text)
	ending = optional("result", func(s *Step) *Result { return &s.Result }, oneOf("result", ResultOK, ResultFail, ResultCancelled, ResultNeedsRestart))

	loopResult = optional("result", func(s *Step) *Result { return &s.Result }, oneOf("result", ResultOK, ResultFail))
)

func (s siblings) server(v yamlfile.Value) (server Server) {
	server.Name = s.named(v, s.wiring(&server.Wiring, yamlfile.Readers{
		"required":    into(&server.Required, yamlfile.Value.Bool),
		"notCritical": into(&server.NotCritical, yamlfile.Value.Bool),
	}, ofServer, ofWork))
	return server
}

func (s siblings) job(v yamlfile.Value) (job Job) {
	job.Name = s.named(v, s.wiring(&job.Wiring, yamlfile.Readers{
		"every":       into(&job.Every, readPeriod),
		"notCritical": into(&job.NotCritical, yamlfile.Value.Bool),
	}, ofWork))
	return job
}

func (s siblings) listener(v yamlfile.Value) (listener Listener) {
	listener.Name = s.named(v, s.wiring(&listener.Wiring, yamlfile.Readers{}, ofWork))
	return listener
}

func (s siblings) loop(v yamlfile.Value) (loop Loop) {
	loop.Name = s.named(v, s.wiring(&loop.Wiring, yamlfile.Readers{}, ofWork))
	return loop
}

// checkCritical refuses a path in the node's list of critical components that is neither the process nor a subscription.
func (n Node) checkCritical(path yamlfile.Value) {
	var valid []string
	if n.Process {
		valid = append(valid, messages.PathProcess)
	}
	for _, name := range n.Subscriptions {
		valid = append(valid, messages.PathSubscriptions+"/"+name)
	}
	if !slices.Contains(valid, path.Text()) {
		path.Unknown("component", valid)
	}
}

// checkService refuses what the host would otherwise ignore.
func (r stepReader) checkService(v yamlfile.Value, step Step) {
	unprobed := func(s Store) bool { return s.Name == step.Target && s.NoProbe }
	switch step.Do {
	case StoreFail, StoreHang, StoreSlow, StoreHeal:
		if slices.ContainsFunc(slices.Concat(r.node.Stores, r.node.SecondaryStores), unprobed) {
			v.Fail("%s changes a store's probe, and %s has none: use store.calls", step.Do, step.Target)
		}
	case ComponentRemove:
		if strings.HasPrefix(step.Target, messages.PathLoops+"/") {
			v.Fail("a loop cannot be removed: use loop.end")
		}
	case ListenerBlock:
		if step.Wait.Reports > 0 {
			v.Fail("a listener reports no progress")
		}
	}
}
