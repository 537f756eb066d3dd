package protoactor

import (
	"reflect"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
)

// ProcessAt returns the process of the local actor with this id, or nil if there is no such actor.
func ProcessAt(system *actor.ActorSystem, id string) *actor.ActorProcess {
	process, _ := system.ProcessRegistry.GetLocal(id)
	ofActor, _ := process.(*actor.ActorProcess)
	return ofActor
}

// MailboxAt returns the mailbox of the local actor with this id, or nil if there is no such actor.
func MailboxAt(system *actor.ActorSystem, id string) actor.Mailbox {
	if process := ProcessAt(system, id); process != nil {
		return *processMailbox.in(process)
	}
	return nil
}

// Buckets is the number of parts into which the system's registry is divided.
func Buckets(system *actor.ActorSystem) int { return len(system.ProcessRegistry.LocalPIDs.LocalPIDs) }

// EachActor calls visit for the actors in one part of the registry. The part is locked meanwhile, so visit must
// not use the registry.
func EachActor(system *actor.ActorSystem, bucket int, visit func(id string, mailbox actor.Mailbox)) {
	if part := system.ProcessRegistry.LocalPIDs.LocalPIDs[bucket]; !part.IsEmpty() {
		part.IterCb(func(id string, process any) {
			if process, isActor := process.(*actor.ActorProcess); isActor {
				visit(id, *processMailbox.in(process))
			}
		})
	}
}

// OnRemoteSend has the function sent called before each message that goes to another node, on the sender's goroutine.
func OnRemoteSend(system *actor.ActorSystem, sent func(target *actor.PID, message any)) {
	registry := system.ProcessRegistry
	// The first resolver that knows an address wins. So this one goes first, and asks those that came before or
	// come later.
	earlier := registry.RemoteHandlers
	registry.RemoteHandlers = []actor.AddressResolver{func(pid *actor.PID) (actor.Process, bool) {
		for _, resolvers := range [...][]actor.AddressResolver{earlier, registry.RemoteHandlers[1:]} {
			for _, resolve := range resolvers {
				if process, known := resolve(pid); known {
					return &remoteProcess{process, sent}, true
				}
			}
		}
		return nil, false
	}}
}

type remoteProcess struct {
	actor.Process
	sent func(*actor.PID, any)
}

func (p *remoteProcess) SendUserMessage(pid *actor.PID, message any) {
	p.sent(pid, message)
	p.Process.SendUserMessage(pid, message)
}

// Owns reports whether a package, or a function's full name, is part of Proto.Actor.
func Owns(name string) bool { return strings.HasPrefix(name, "github.com/asynkron/protoactor-go/") }

// OwnsMessage reports whether Proto.Actor sends messages of a type for its own purposes. The host's calls to
// generated grains travel in a GrainRequest, which is therefore the host's.
func OwnsMessage(message reflect.Type) bool {
	if message != nil && message.Kind() == reflect.Pointer {
		message = message.Elem()
	}
	return message != nil && Owns(message.PkgPath()) && message.Name() != "GrainRequest"
}

// OwnsID reports whether Proto.Actor spawns the actor with this id in a way that no hook sees. It spawns the
// manager of each router directly, and an actor for each connection under a supervisor that may predate the hook.
func OwnsID(system *actor.ActorSystem, id string) bool {
	if router, isManager := strings.CutSuffix(id, "/router"); isManager {
		return MailboxAt(system, router) == nil
	}
	return strings.HasPrefix(id, "EndpointSupervisor/")
}
