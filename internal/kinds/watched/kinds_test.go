package watched

import (
	"fmt"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
)

type numbered[T any] struct{}

func (numbered[T]) Receive(actor.Context) {}

func TestKindsPastTheBoundShareOne(t *testing.T) {
	var added []string
	kinds := NewKinds(func(name string) *Actors {
		added = append(added, name)
		return &Actors{}
	})
	for i := range maxKinds - 1 {
		kinds.byName[fmt.Sprint(i)] = &Actors{}
	}
	last := kinds.of(numbered[int]{})
	assert.Same(t, kinds.of(numbered[bool]{}), kinds.of(numbered[string]{}))
	assert.Same(t, last, kinds.of(&numbered[int]{}))
	assert.Equal(t, []string{"watched.numbered[int]", "other"}, added)
}
