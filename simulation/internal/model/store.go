package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	storekind "github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/sim/fake"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// callErrors has the error for each result of a call, a command, a request, a job or a loop. Any other result is a success.
var callErrors = map[scenario.Result]error{
	scenario.ResultFail:           errors.New("the call was refused"),
	scenario.ResultConflict:       errors.New("version conflict"),
	scenario.ResultCancelled:      context.Canceled,
	scenario.ResultTimeout:        context.DeadlineExceeded,
	scenario.ResultDeadConnection: storekind.ErrDeadConnection,
	scenario.ResultDoubtful:       actors.Doubtful(errors.New("the table does not exist")),
	scenario.ResultNeedsRestart:   actors.NeedsRestart(errors.New("the client is closed")),
}

// Witness is told of each call that the host makes to a store, and then of the call's end, just before the runtime is
// told. byWork says that the caller is work that the runtime watches.
type Witness func(store string, byWork bool) (ended func(scenario.Result))

func nobody(string, bool) func(scenario.Result) { return func(scenario.Result) {} }

// store is a store, a secondary store or a lease store. If it is removed and added again, only the handle is new.
type store struct {
	*component
	*actors.Store
	server  *fake.Store
	groups  int              // how many lease groups lease from the store
	account messages.Finding // what the store says of the calls that do not return
	flows   flows            // by operation

	probeWait  scenario.Wait // where probes hang, if a step has said where
	hungProbes []*piece
}

// storeCalled returns the store that has this name. The scenario's reader has refused any name that several stores have.
func (h *Host) storeCalled(name string) *store {
	return h.components[h.storePaths[name][0]].part.(*store)
}

func addStore(c *component) (_ part, err error) {
	h := c.host
	s, replaced := c.part.(*store)
	if !replaced {
		s = &store{component: c, server: h.World.NewStore(), flows: flows{}}
	}
	c.options = append(c.options, actors.Answers(func(err error) bool { return errors.Is(err, callErrors[scenario.ResultConflict]) }))
	c.addOptionIf(c.Explains, actors.ExplainedBy(s.explain))
	probe := h.watchProbes(c.path, s.probe)
	if c.NoProbe {
		probe = nil
	}
	switch c.Kind {
	case scenario.Stores:
		s.Store, err = h.Health.AddStore(c.Name, probe, c.options...)
	case scenario.SecondaryStores:
		s.Store, err = h.Health.AddSecondaryStore(c.Name, probe, c.options...)
	default:
		s.Store, err = h.Health.AddLeaseStore(c.Name, probe, c.options...)
	}
	if err != nil {
		return nil, err
	}
	for _, operation := range c.RequiredOperations {
		s.Operation(operation).Require()
	}
	for _, operation := range c.BlockingOperations {
		s.Operation(operation).MeantToBlock()
	}
	return s, nil
}

var accounts = map[messages.Finding]string{
	messages.FindingOutside: "they wait for a lock of another client's",
	messages.FindingInside:  "it waits for this node to read its answers",
}

func (s *store) explain(context.Context) (messages.Finding, string, error) {
	return s.account, accounts[s.account], nil
}

// probe ignores its context while it hangs in a known place, as code that waits on a mutex does.
func (s *store) probe(ctx context.Context) error {
	if s.probeWait.Place == "" {
		return s.server.Probe(ctx)
	}
	p := s.host.newPiece(context.Background(), s.path, nil)
	p.wait, s.hungProbes = s.probeWait, append(s.hungProbes, p)
	p.hold()
	return nil
}

func (s *store) do(step scenario.Step) error {
	switch step.Do {
	case scenario.StoreFail, scenario.LeasesFail:
		s.probeWait = scenario.Wait{}
		s.server.Fail()
	case scenario.StoreHang, scenario.LeasesHang:
		s.probeWait = step.Wait
		if step.Leak {
			s.server.Leak()
		} else {
			s.server.Hang()
		}
	case scenario.StoreSlow:
		s.probeWait = scenario.Wait{}
		s.server.Slow(step.Latency)
	case scenario.StoreHeal, scenario.LeasesHeal:
		s.server.Heal()
		for _, p := range s.hungProbes {
			p.release()
		}
		s.probeWait, s.hungProbes = scenario.Wait{}, nil
	case scenario.StoreCall:
		s.call(step)
	case scenario.StoreCalls:
		s.flows.replace(s.host, step.Operation, step, func() {
			if !step.WhileReady || s.host.Health.Ready() {
				s.call(step)
			}
		})
	case scenario.StoreExplain:
		s.account = step.Finding
	}
	return nil
}

// call makes a call on behalf of no watched work.
func (s *store) call(step scenario.Step) {
	h, operation := s.host, s.Operation(step.Operation)
	ended := h.Witness(s.component.Name, false)
	if step.Wait.Place != "" {
		h.World.Go(func() { s.waitIn(step, ended) })
		return
	}
	underWay := operation.Begin()
	end := func() {
		ended(step.Result)
		underWay.End(callErrors[step.Result])
	}
	if step.Latency == 0 {
		end()
	} else {
		h.World.Once(step.Latency, end)
	}
}

// waitIn makes a call on a goroutine of its own. For the call's latency, the runtime sees it wait in the step's place.
func (s *store) waitIn(step scenario.Step, ended func(scenario.Result)) {
	h := s.host
	p := h.newPiece(context.Background(), fmt.Sprint(s.path, " call ", h.stacks.goroutines), nil)
	p.wait, p.calling, h.stacks.caller = step.Wait, true, p.goroutine
	h.World.Once(step.Latency, p.release)
	_ = s.Operation(step.Operation).Do(context.Background(), func(context.Context) error { // the error is the one that the step asked for
		h.stacks.caller = 0
		p.hold()
		ended(step.Result)
		return callErrors[step.Result]
	})
}

// flows are calls or requests that repeat. The map has the function that stops each flow.
type flows map[string]func()

// replace stops the flow that has this name. Unless the step's result is "none", it then acts now and once a period.
func (f flows) replace(h *Host, name string, step scenario.Step, act func()) {
	if stop := f[name]; stop != nil {
		stop()
	}
	if step.Result != scenario.ResultNone {
		act()
		f[name] = h.World.Every(cmp.Or(step.Every, time.Second), act)
	}
}
