// Package protoactor holds the hooks into Proto.Actor that its exported API does not offer. It is the only package
// that touches Proto.Actor's private fields.
//
// Proto.Actor's exported hooks, which are receiver middleware, sender middleware and context decorators, allocate
// for every message. A mailbox can be wrapped for nothing, but a Props does not tell which mailbox it has.
package protoactor

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/asynkron/protoactor-go/actor"
)

var (
	propsMailbox    = fieldOf[actor.Props, actor.MailboxProducer]("mailboxProducer")
	propsSpawner    = fieldOf[actor.Props, actor.SpawnFunc]("spawner")
	propsMiddleware = fieldOf[actor.Props, []actor.SpawnMiddleware]("spawnMiddleware")
	propsChain      = fieldOf[actor.Props, actor.SpawnFunc]("spawnMiddlewareChain")
	propsDecorators = fieldOf[actor.Props, []actor.ContextDecorator]("contextDecorator")
	propsDispatcher = fieldOf[actor.Props, actor.Dispatcher]("dispatcher")
	rootChain       = fieldOf[actor.RootContext, actor.SpawnFunc]("spawnMiddleware")
	processMailbox  = fieldOf[actor.ActorProcess, actor.Mailbox]("mailbox")

	futureCond        = fieldOf[actor.Future, *sync.Cond]("cond")
	futureDone        = fieldOf[actor.Future, bool]("done")
	futureErr         = fieldOf[actor.Future, error]("err")
	futurePipes       = fieldOf[actor.Future, []*actor.PID]("pipes")
	futureCompletions = fieldOf[actor.Future, []func(any, error)]("completions")
)

// missing has an error for each field that this version of Proto.Actor lacks.
var missing []error

// Supported returns an error if the program was built with a version of Proto.Actor whose private fields differ.
// The hooks in this package must then not be used.
func Supported() error {
	if err := errors.Join(missing...); err != nil {
		return fmt.Errorf("this version of Proto.Actor is not supported: %w", err)
	}
	return nil
}

// field is the offset of a private field, whose name and type have been checked.
type field[Struct, Value any] uintptr

func fieldOf[Struct, Value any](name string) field[Struct, Value] {
	found, _ := reflect.TypeFor[Struct]().FieldByName(name)
	if found.Type != reflect.TypeFor[Value]() {
		missing = append(missing, fmt.Errorf("%s has no field %s of type %s", reflect.TypeFor[Struct](), name, reflect.TypeFor[Value]()))
	}
	return field[Struct, Value](found.Offset)
}

func (f field[Struct, Value]) in(s *Struct) *Value {
	return (*Value)(unsafe.Add(unsafe.Pointer(s), uintptr(f)))
}
