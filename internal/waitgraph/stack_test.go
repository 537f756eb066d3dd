package waitgraph

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClosureIsTracedToTheFunctionsThatHoldItsText(t *testing.T) {
	assert.Equal(t, []string{"a.org/p.f.func1", "a.org/p.f"}, enclosing("a.org/p.f.func1.2"))
	assert.Contains(t, enclosing("a.org/p.(*T).m.func1"), "a.org/p.(*T).m")
	assert.Contains(t, enclosing("p.f.func1.f.func1.inlined.2.3"), "p.f.func1")
	assert.Empty(t, enclosing("a.org/p.(*T).m"))
	assert.Empty(t, enclosing("p.sha256"))
}
