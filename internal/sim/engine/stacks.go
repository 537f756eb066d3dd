package engine

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// Host is a simulated host that knows where its goroutines wait.
type Host interface {
	// Film shows the goroutines, with what each has done since the last film.
	Film() waitgraph.Film
	Census() waitgraph.Census
	Caller() uint64
}

// Model makes the engine take its stacks from a simulated host. Without a model, the engine sees no goroutine.
func (e *Engine) Model(host Host) { e.host = host }

// Census implements [seam.Stacks].
func (e *Engine) Census() (census waitgraph.Census) {
	if e.host != nil {
		census = e.host.Census()
	}
	return census
}

// Watch implements [seam.Stacks]. The first film takes no time.
func (e *Engine) Watch(ctx context.Context, length time.Duration, more func() bool, show func(waitgraph.Film)) {
	for {
		goOn, film := more(), waitgraph.Film{}
		if e.host != nil {
			film = e.host.Film()
		}
		show(film)
		if !goOn {
			return
		}
		if err := e.Delay(ctx, length); err != nil {
			return
		}
	}
}

// Caller implements [seam.Stacks].
func (e *Engine) Caller() (id uint64) {
	if e.host != nil {
		id = e.host.Caller()
	}
	return id
}

// Succeeded implements [seam.Stacks]. The model knows its own calls.
func (*Engine) Succeeded() {}
