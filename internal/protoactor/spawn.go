package protoactor

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/asynkron/protoactor-go/actor"
)

// OnSpawn has change called for every actor that is spawned from system.Root from now on, and for all their
// descendants. change gets a copy of the Props, after the host's own spawn middleware has seen them.
//
// Like any change to system.Root, OnSpawn must not run while another goroutine spawns from that context.
//
// The hook keeps the changed copy of Props that are used repeatedly. The function forget drops those copies, so that
// change is called again, and so that what the Props refer to can be collected.
func OnSpawn(system *actor.ActorSystem, change func(*actor.Props)) (forget func()) {
	h := &spawnHook{change: change}
	h.chain = h.spawn
	h.middleware = []actor.SpawnMiddleware{func(next actor.SpawnFunc) actor.SpawnFunc {
		return func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			return next(system, id, h.adopt(props), parent)
		}
	}}
	// RootContext.WithSpawnMiddleware would drop the host's middleware, and would lose each actor's guardian.
	if hosts := *rootChain.in(system.Root); hosts != nil {
		*rootChain.in(system.Root) = h.after(hosts)
	} else {
		*rootChain.in(system.Root) = h.chain
	}
	return h.forget
}

type spawnHook struct {
	change func(*actor.Props)
	// These are made once, so that a spawn does not allocate them.
	middleware []actor.SpawnMiddleware
	chain      actor.SpawnFunc

	recent [16]struct { // by the address of the host's Props
		address atomic.Uintptr
		copy    atomic.Pointer[adopted]
	}
}

type adopted struct {
	original actor.Props // as they were then, since the host may configure them further
	changed  *actor.Props
}

// adopt returns a changed copy of the Props. Actors share a copy if they can, since it is as large as all else that
// is kept of an actor. Props that are made for one spawn are not worth remembering.
func (h *spawnHook) adopt(hosts *actor.Props) *actor.Props {
	address := uintptr(unsafe.Pointer(hosts))
	slot := &h.recent[address/unsafe.Sizeof(*hosts)%uintptr(len(h.recent))]
	if known := slot.copy.Load(); known != nil && bytesOf(&known.original) == bytesOf(hosts) {
		return known.changed
	}
	changed := h.changedCopy(hosts)
	previous := slot.address.Swap(address)
	if previous == address {
		slot.copy.Store(&adopted{*hosts, changed})
	}
	return changed
}

// bytesOf lets Props be compared, which have functions and slices in them.
func bytesOf(props *actor.Props) string {
	return unsafe.String((*byte)(unsafe.Pointer(props)), unsafe.Sizeof(*props))
}

func (h *spawnHook) forget() {
	for i := range h.recent {
		if h.recent[i].copy.Load() != nil {
			h.recent[i].copy.Store(nil)
		}
	}
}

// changedCopy also passes the hook on to the actor's children.
func (h *spawnHook) changedCopy(hosts *actor.Props) *actor.Props {
	props := *hosts
	if middleware := propsMiddleware.in(&props); len(*middleware) == 0 {
		*middleware, *propsChain.in(&props) = h.middleware, h.chain
	} else {
		*middleware = slices.Clip(*middleware) // the original shares the array
		props.Configure(actor.WithSpawnMiddleware(h.middleware...))
	}
	h.change(&props)
	return &props
}

func (h *spawnHook) spawn(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
	return spawnerOf(props)(system, id, h.adopt(props), parent)
}

// after runs the hook at the end of a chain that is already built. Such a chain ends by calling the Props' spawner.
func (h *spawnHook) after(chain actor.SpawnFunc) actor.SpawnFunc {
	return func(system *actor.ActorSystem, id string, hosts *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
		props, spawner := *hosts, *propsSpawner.in(hosts)
		*propsSpawner.in(&props) = func(system *actor.ActorSystem, id string, seen *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			restored := *seen
			*propsSpawner.in(&restored) = spawner
			return h.spawn(system, id, &restored, parent)
		}
		return chain(system, id, &props, parent)
	}
}

func spawnerOf(props *actor.Props) actor.SpawnFunc {
	if spawner := *propsSpawner.in(props); spawner != nil {
		return spawner
	}
	return actor.DefaultSpawner
}

// MailboxOf returns the producer of a Props' mailbox, or nil if the Props have the default mailbox.
func MailboxOf(props *actor.Props) actor.MailboxProducer { return *propsMailbox.in(props) }

// Decorate adds a context decorator to a copy of some Props, and leaves the original's decorators alone.
func Decorate(props *actor.Props, decorator actor.ContextDecorator) {
	*propsDecorators.in(props) = slices.Clip(*propsDecorators.in(props))
	props.Configure(actor.WithContextDecorator(decorator))
}

// DefaultDispatcher gives Props a dispatcher, unless they already have one.
func DefaultDispatcher(props *actor.Props, dispatcher actor.Dispatcher) {
	if *propsDispatcher.in(props) == nil {
		props.Configure(actor.WithDispatcher(dispatcher))
	}
}
