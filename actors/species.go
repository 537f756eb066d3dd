package actors

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// species is what all the components that one Add method makes have in common.
type species struct {
	noun      string        // for error messages
	parent    string        // the start of their paths
	kind      messages.Kind // empty for those that are not in the tree
	accepts   []string      // component options, besides Override and OnRemove
	overrides []string      // the thresholds that judge them, besides errorsStored
}

// stallOverrides are the thresholds of work that can stall.
var stallOverrides = []string{"stallTimeout", "trialAfter", "noTrials"}

// wire checks a new component's name, and applies its options.
func (h *NodeHealth) wire(s *species, name string, options []ComponentOption) (*wiring, error) {
	if err := checkName(s.noun, name); err != nil {
		return nil, err
	}
	w := &wiring{options: h.options}
	var problems []error
	for _, option := range options {
		switch {
		case option.apply == nil:
		case option.name == "Override", option.name == "OnRemove", slices.Contains(s.accepts, option.name):
			problems = append(problems, option.apply(w))
		default:
			problems = append(problems, fmt.Errorf("%s does not apply to it", option.name))
		}
	}
	if slices.ContainsFunc(w.waits.stores, func(store *Store) bool { return store.cell.health != h }) {
		problems = append(problems, errors.New("WaitsOn has a store of another runtime"))
	}
	if w.options != h.options {
		judging := w.options
		if !slices.Contains(s.overrides, "reconcileTimeout") {
			judging.ReconcileTimeout = 0 // the runtime's may be above this component's stall timeout
		}
		problems = append(problems, judging.Validate(), s.checkOverrides(h.options, w))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, s.refuse(name, err)
	}
	return w, nil
}

func (s *species) checkOverrides(base Options, w *wiring) error {
	var problems []error
	before := base.rows()
	for i, row := range w.options.rows() {
		judges := row.name == "errorsStored" || slices.Contains(s.overrides, row.name) || w.critical && slices.Contains(stallOverrides, row.name)
		if row.value != before[i].value && !judges {
			problems = append(problems, fmt.Errorf("option %s cannot be overridden for it", row.name))
		}
	}
	return errors.Join(problems...)
}

func (s *species) refuse(name string, cause error) error {
	return fmt.Errorf("%s %q: %w", s.noun, name, cause)
}
