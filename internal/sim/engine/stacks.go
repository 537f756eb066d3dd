package engine

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// Host is a simulated host that knows where its goroutines wait.
type Host interface {
	// Film shows the goroutines, with what each has done since the last film.
	Film() waitgraph.Film
	Census() waitgraph.Census
	Caller() uint64
}

// unmodelled is a host that has no goroutines.
type unmodelled struct{ seam.NoStacks }

func (unmodelled) Film() waitgraph.Film { return waitgraph.Film{} }

// Watch implements [seam.Stacks]. The first film takes no time.
func (e *Engine) Watch(ctx context.Context, length time.Duration, more func() bool, show func(waitgraph.Film)) {
	for {
		goOn := more()
		show(e.Film())
		if !goOn {
			return
		}
		if err := e.Delay(ctx, length); err != nil {
			return
		}
	}
}

// Succeeded implements [seam.Stacks]. The model knows its own calls.
func (*Engine) Succeeded() {}
