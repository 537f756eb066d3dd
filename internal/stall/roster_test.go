package stall

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARosterKeepsItsOrderAndNeverChangesWhatAReaderHas(t *testing.T) {
	var r roster[int]
	for item := range 6 {
		r.add(item)
	}
	before := r.all()
	r.remove(1)
	r.remove(4)
	r.add(1)
	assert.Equal(t, []int{0, 2, 3, 5, 1}, r.all())
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5}, before)
}

func TestARosterThatNobodyReadsLetsGoOfRemovedItems(t *testing.T) {
	var r roster[int]
	for item := range 1000 {
		r.add(item)
		r.remove(item)
	}
	assert.Empty(t, r.items)
}
