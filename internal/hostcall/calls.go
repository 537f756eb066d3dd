// Package hostcall runs the host's code, which may block, panic or call runtime.Goexit, so that it harms only
// itself. It knows nothing of verdicts.
package hostcall

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Name names a piece of the host's code, such as the probe of stores/events.
type Name struct {
	Role, Path string
}

// Capture is the role of a capture of stacks, the only role whose code is the runtime's own. A capture cannot be
// cancelled, but it always ends.
const Capture = "a capture of stacks"

func (c Name) String() string {
	if c.Path == "" {
		return c.Role
	}
	return c.Role + " of " + c.Path
}

// Calls owns every goroutine that runs the host's code, so that Close can wait for them and name
// those that do not return.
type Calls struct {
	start func(func())

	mu      sync.Mutex // guards the rest
	running map[Name]int
	waiting chan struct{} // closed when none runs
}

// NewCalls returns a Calls that uses start to start each goroutine.
func NewCalls(start func(func())) *Calls { return &Calls{start: start, running: map[Name]int{}} }

// Run calls fn on a goroutine of its own. A panic ends only fn.
func (c *Calls) Run(name Name, fn func()) {
	c.mu.Lock()
	c.running[name]++
	c.mu.Unlock()
	c.start(func() {
		defer c.leave(name)
		defer func() { _ = recover() }()
		fn()
	})
}

func (c *Calls) leave(name Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[name]--
	if c.running[name] == 0 {
		delete(c.running, name)
	}
	if len(c.running) == 0 && c.waiting != nil {
		close(c.waiting)
		c.waiting = nil
	}
}

// captureWaits is how many more brief waits a [Capture] is given, since it is slow in a starved process.
const captureWaits = 9

// Await gives the running callbacks a moment to return, and its error names those that have not. A callback that begins
// after all the others have returned is neither waited for nor named, because the host may go on reporting meanwhile.
func (c *Calls) Await(briefly func(done <-chan struct{}) bool) error {
	for waits := 0; !briefly(c.idle()); waits++ {
		running := c.names()
		if waits == captureWaits || !slices.ContainsFunc(running, func(name Name) bool { return name.Role == Capture }) {
			return stragglers(running)
		}
	}
	return nil
}

// idle returns a channel that is closed once no callback runs.
func (c *Calls) idle() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.running) == 0 {
		none := make(chan struct{})
		close(none)
		return none
	}
	if c.waiting == nil {
		c.waiting = make(chan struct{})
	}
	return c.waiting
}

func (c *Calls) names() []Name {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.running))
}

// stragglers returns an error that names the callbacks that are running, or nil.
func stragglers(running []Name) error {
	const mostNamed = 20
	var names []string
	for _, name := range running {
		names = append(names, name.String())
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	return fmt.Errorf("the health runtime is closed, but the host's code has not returned: %s", strings.Join(names, ", "))
}
