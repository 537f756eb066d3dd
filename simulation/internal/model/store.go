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

var errConflict = errors.New("version conflict")

var callErrors = map[scenario.Result]error{
	scenario.ResultOK:             nil,
	scenario.ResultFail:           errors.New("the call was refused"),
	scenario.ResultConflict:       errConflict,
	scenario.ResultCancelled:      context.Canceled,
	scenario.ResultTimeout:        context.DeadlineExceeded,
	scenario.ResultDeadConnection: storekind.ErrDeadConnection,
	scenario.ResultDoubtful:       actors.Doubtful(errors.New("the table does not exist")),
	scenario.ResultNeedsRestart:   actors.NeedsRestart(errors.New("the client is closed")),
}

// store is a store of any of the three kinds.
type store struct {
	*fake.Store
	host    *Host
	path    string
	groups  int              // that lease from it
	account messages.Finding // of the calls that do not return
	handle  *actors.Store
	calling map[string]func() // how to stop each operation's calls

	probeWait scenario.Wait // where probes hang, if a step has said so
	probes    []*piece      // that hang there
}

type storeAdder func(string, func(context.Context) error, ...actors.ComponentOption) (*actors.Store, error)

// storeCalled finds a store of any kind by a name that only one has. It is nil until that has been added.
func (h *Host) storeCalled(name string) *store { return h.stores[h.storePaths[name][0]] }

func (h *Host) storePath(name string) string {
	if path := messages.PathStores + "/" + name; h.stores[path] != nil {
		return path
	}
	return messages.PathSecondaryStores + "/" + name
}

func (h *Host) addStore(path, name string, among []scenario.Store, add storeAdder) (remove func(), err error) {
	spec, err := declared(among, name, func(s scenario.Store) string { return s.Name })
	if err != nil {
		return nil, err
	}
	s := h.stores[path]
	if s == nil {
		s = &store{Store: h.World.NewStore(), host: h, path: path, calling: map[string]func(){}}
		h.stores[path] = s
	}
	options := []actors.ComponentOption{actors.Answers(func(err error) bool { return errors.Is(err, errConflict) }), actors.Override(spec.Options.Apply)}
	if spec.Explains {
		options = append(options, actors.ExplainedBy(s.explain))
	}
	if spec.Dependency {
		options = append(options, actors.Dependency())
	}
	probe := h.watchProbes(path, s.probe)
	if spec.NoProbe {
		probe = nil
	}
	s.handle, err = add(name, probe, options...)
	if err != nil {
		return nil, err
	}
	for _, operation := range spec.Required {
		s.handle.Operation(operation).Require()
	}
	for _, operation := range spec.Blocking {
		s.handle.Operation(operation).MeantToBlock()
	}
	return s.handle.Remove, nil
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
	if s.probeWait.Place != "" {
		p := s.host.newPiece(s.path, "", nil)
		p.wait, s.probes = s.probeWait, append(s.probes, p)
		p.hold()
		return nil
	}
	return s.Probe(ctx)
}

func (s *store) do(step scenario.Step) error {
	switch step.Do {
	case scenario.StoreFail, scenario.LeasesFail:
		s.probeWait = scenario.Wait{}
		s.Fail()
	case scenario.StoreHang, scenario.LeasesHang:
		s.probeWait = step.Wait
		if step.Leak {
			s.Leak()
		} else {
			s.Hang()
		}
	case scenario.StoreSlow:
		s.probeWait = scenario.Wait{}
		s.Slow(step.Latency)
	case scenario.StoreHeal, scenario.LeasesHeal:
		s.Heal()
		for _, p := range s.probes {
			p.release()
		}
		s.probeWait, s.probes = scenario.Wait{}, nil
	case scenario.StoreCall:
		s.call(step)
	case scenario.StoreCalls:
		s.keepCalling(step)
	case scenario.StoreExplain:
		s.account = step.Finding
	default:
		return unknownAction(step)
	}
	return nil
}

// call makes one that is none of the watched work's.
func (s *store) call(step scenario.Step) {
	h, operation, call := s.host, s.handle.Operation(step.Operation), &Call{Store: s.path, Operation: step.Operation}
	h.Witness.CallBegan(call)
	if step.Wait.Place != "" {
		h.World.Go(func() { s.waitIn(call, step) })
		return
	}
	underWay := operation.Begin()
	end := func() {
		h.Witness.CallEnded(call, step.Result)
		underWay.End(callErrors[step.Result])
	}
	if step.Latency == 0 {
		end()
	} else {
		h.World.Once(step.Latency, end)
	}
}

// waitIn makes a call on a goroutine of its own, which the runtime can see in its place for the call's latency.
func (s *store) waitIn(call *Call, step scenario.Step) {
	h := s.host
	p := h.newPiece(fmt.Sprint(s.path, " call ", h.stacks.goroutines), "", nil)
	p.wait, p.calling, h.stacks.caller = step.Wait, true, p
	h.World.Once(step.Latency, p.release)
	_ = s.handle.Operation(call.Operation).Do(context.Background(), func(context.Context) error { // the error is the one that was asked for
		h.stacks.caller = nil
		p.hold()
		h.Witness.CallEnded(call, step.Result)
		return callErrors[step.Result]
	})
}

func (s *store) keepCalling(step scenario.Step) {
	if stop := s.calling[step.Operation]; stop != nil {
		stop()
	}
	if step.Result == scenario.ResultNone {
		return
	}
	call := func() {
		if !step.WhileReady || s.host.Health.Ready() {
			s.call(step)
		}
	}
	call()
	s.calling[step.Operation] = s.host.World.Every(cmp.Or(step.Every, time.Second), call)
}
