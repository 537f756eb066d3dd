package protoactor

import (
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/asynkron/protoactor-go/actor"
)

var (
	unbounded      = actor.Unbounded()
	lengthField, _ = reflect.TypeOf(unbounded()).Elem().FieldByName("userMessages")
	hasLength      = lengthField.Type == reflect.TypeFor[int32]()
)

// NewDefaultMailbox returns an unbounded mailbox, and the counter behind its UserMessageCount. Reading the counter is
// cheaper than calling the method. The counter is nil if this version of Proto.Actor has none.
func NewDefaultMailbox() (mailbox actor.Mailbox, length *atomic.Int32) {
	mailbox = unbounded()
	if hasLength {
		length = (*atomic.Int32)(unsafe.Add(reflect.ValueOf(mailbox).UnsafePointer(), lengthField.Offset))
	}
	return mailbox, length
}

// Capacity returns the size of a mailbox that actor.Bounded made. For any other mailbox it returns zero.
func Capacity(mailbox actor.Mailbox) int {
	queue := privateField(reflect.ValueOf(mailbox), "userMailbox")
	mask, dropping := privateField(privateField(queue, "userMailbox"), "mask"), privateField(queue, "dropping")
	if dropping.Kind() != reflect.Bool || dropping.Bool() || !mask.CanUint() {
		return 0
	}
	return int(mask.Uint()) + 1
}

// privateField follows pointers and interfaces to a struct. It returns the zero Value if there is no such field.
func privateField(value reflect.Value, name string) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if found, has := value.Type().FieldByName(name); has && len(found.Index) == 1 {
		return value.Field(found.Index[0])
	}
	return reflect.Value{}
}
