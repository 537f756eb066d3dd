package actors

import (
	"errors"
	"fmt"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/runtime"
	"github.com/nodehealth/nodehealth/internal/text"
)

// handle is embedded in the handle of every component.
type handle struct {
	health   *NodeHealth
	cell     *runtime.Cell
	onRemove []func()
}

func (h *handle) remove() {
	if h.cell.Remove() {
		callEach(h.onRemove)
	}
}

func callEach(functions []func()) {
	for _, call := range functions {
		call()
	}
}

// enrol makes a component, in a cell of its own, part of the node.
func enrol[C component.Component](h *NodeHealth, kind *component.Kind, w *wiring, build func(component.Cell) C) (handle, C, error) {
	cell := h.runtime.NewCell(kind, w.Settings)
	built := build(cell.Handle())
	err := cell.Enrol(built)
	if err == nil {
		err = cell.Follow(built, w.overrides(kind), w.base)
		if err != nil {
			cell.Remove()
		}
	}
	return handle{h, cell, w.onRemove}, built, err
}

// orNil lets an Add method return no handle beside an error.
func orNil[Handle any](added *Handle, err error) (*Handle, error) {
	if err != nil {
		return nil, err
	}
	return added, nil
}

// wire checks a new component's name, and applies its options.
func (h *NodeHealth) wire(kind *component.Kind, name string, options []ComponentOption) (*wiring, error) {
	if err := checkName(kind.Noun, name); err != nil {
		return nil, err
	}
	base := h.runtime.Options()
	w := &wiring{Settings: component.Settings{Name: name, Options: *base, Critical: kind.Accepts&component.NotCritical != 0}, health: h, base: base}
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
	if err := errors.Join(problems...); err != nil {
		return nil, refuse(kind, name, err)
	}
	return w, nil
}

// overrides returns a function that repeats the component's calls of [Override] on new options of the runtime.
func (w *wiring) overrides(kind *component.Kind) runtime.Overrides {
	if !w.Overridden {
		return nil
	}
	return func(base rules.Options) (rules.Options, error) {
		own := base
		for _, change := range w.changes {
			change((*Options)(&own))
		}
		if err := own.ValidateOverride(base, kind.ThresholdsOf(w.Settings)); err != nil {
			return own, refuse(kind, w.Name, err)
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
