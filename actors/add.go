package actors

import (
	"errors"
	"fmt"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
)

// handle is embedded in the handle of every component. C is the component's type.
type handle[C component.Component] struct {
	health   *NodeHealth
	cell     *runtime.Cell
	inner    C
	onRemove []func()
}

func (h *handle[C]) remove() {
	first := h.cell.Remove()
	if first {
		callEach(h.onRemove)
	}
}

func callEach(functions []func()) {
	for _, call := range functions {
		call()
	}
}

// constructor makes a component of one kind.
type constructor[C component.Component] func(stall.Base, component.Settings) C

// with supplies the last argument of a constructor that takes one more.
func with[C component.Component, A any](build func(stall.Base, component.Settings, A) C, argument A) constructor[C] {
	return func(base stall.Base, settings component.Settings) C { return build(base, settings, argument) }
}

// add is [enrol] for an Add method, which returns a public handle of type H.
func add[H ~struct{ handle[C] }, C component.Component](w *wiring, build constructor[C]) (*H, error) {
	added, err := enrol(w, build)
	if err != nil {
		return nil, err
	}
	return &H{added}, nil
}

// enrol builds a component in a cell of its own, and makes it part of the node. It does nothing if w has an error.
func enrol[C component.Component](w *wiring, build constructor[C]) (handle[C], error) {
	if w.err != nil {
		return handle[C]{}, w.err
	}
	cell := w.health.runtime.NewCell(w.kind, w.Settings)
	built := build(w.health.baseOf(cell, w.Waits), w.Settings)
	err := cell.Enrol(built)
	if err == nil {
		err = cell.Follow(built, w.overrides(), w.base)
		if err != nil {
			cell.Remove()
		}
	}
	return handle[C]{w.health, cell, built, w.onRemove}, err
}

func (h *NodeHealth) baseOf(cell *runtime.Cell, waits component.Waits) stall.Base {
	return stall.Base{Cell: cell.Handle(), Node: &h.runtime, Board: &h.board, Waits: waits}
}

// wire checks a new component's name, and applies its options. Any error is kept in the result, for [enrol] to return.
func (h *NodeHealth) wire(kind *component.Kind, name string, options []ComponentOption) *wiring {
	base := h.runtime.Options()
	w := &wiring{health: h, kind: kind, base: base, err: checkName(kind.Noun, name)}
	w.Settings = component.Settings{Name: name, Options: *base, Critical: kind.Accepts&component.NotCritical != 0}
	if w.err != nil {
		return w
	}
	var problems []error
	for _, option := range options {
		switch {
		case option.apply == nil:
		case option.only&^kind.Accepts != 0:
			problems = append(problems, fmt.Errorf("%s does not apply to it", option.name))
		default:
			problems = append(problems, option.apply(w))
		}
	}
	if w.Options != *base {
		problems = append(problems, w.Options.ValidateOverride(*base, kind.ThresholdsOf(w.Settings)))
	}
	err := errors.Join(problems...)
	w.refuseIf(err != nil, err)
	return w
}

// refuseIf makes the Add call fail with a cause, unless it has already failed.
func (w *wiring) refuseIf(invalid bool, cause error) {
	if invalid && w.err == nil {
		w.err = refuse(w.kind, w.Name, cause)
	}
}

// overrides returns a function that repeats the component's calls of [Override] on new options of the runtime.
func (w *wiring) overrides() runtime.Overrides {
	if !w.Overridden {
		return nil
	}
	return func(base rules.Options) (rules.Options, error) {
		own := base
		for _, change := range w.changes {
			change((*Options)(&own))
		}
		if err := own.ValidateOverride(base, w.kind.ThresholdsOf(w.Settings)); err != nil {
			return own, refuse(w.kind, w.Name, err)
		}
		return own, nil
	}
}

func refuse(kind *component.Kind, name string, cause error) error {
	return fmt.Errorf("%s %q: %w", kind.Noun, name, cause)
}

func checkName(noun, name string) error {
	if text.ValidName(name) {
		return nil
	}
	return fmt.Errorf("%s %.140q: a name must be 1 to %d printable characters with no /", noun, name, text.MaxName)
}
