package messages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// maxTreeDepth bounds the nesting that is decoded. A real tree is far shallower.
const maxTreeDepth = 16

// UnmarshalJSON reads an object of components, in the order of its keys. It refuses a tree of more than 16 levels.
func (cs *Components) UnmarshalJSON(data []byte) error {
	return cs.decode(json.NewDecoder(bytes.NewReader(data)), 1)
}

// UnmarshalJSON decodes a component, and gives Details the type that belongs to the component's kind. A component of a
// kind from a later release is kept, without its details.
func (c *Component) UnmarshalJSON(data []byte) error {
	return c.decode(json.NewDecoder(bytes.NewReader(data)), 1)
}

// decode uses one decoder for the whole tree. A decoder for each level would copy and scan each subtree again.
func (cs *Components) decode(decoder *json.Decoder, depth int) error {
	if depth > maxTreeDepth {
		return fmt.Errorf("components are nested deeper than the limit of %d levels", maxTreeDepth)
	}
	var decoded Components
	found, err := eachMember(decoder, func(name string) error {
		decoded = append(decoded, Component{Name: name})
		if err := decoded[len(decoded)-1].decode(decoder, depth); err != nil {
			return fmt.Errorf("component %q: %w", name, err)
		}
		return nil
	})
	if found {
		*cs = decoded
	}
	return err
}

func (c *Component) decode(decoder *json.Decoder, depth int) error {
	own := []byte{'{'} // the component's members, without its children and its details
	var rawDetails, value json.RawMessage
	_, err := eachMember(decoder, func(key string) error {
		switch {
		case strings.EqualFold(key, "components"):
			return c.Components.decode(decoder, depth+1)
		case strings.EqualFold(key, "details"): // the kind may come later, so the details are decoded last
			return decoder.Decode(&rawDetails)
		}
		quoted, _ := json.Marshal(key) // a string cannot fail
		err := decoder.Decode(&value)
		own = append(append(append(append(own, quoted...), ':'), value...), ',')
		return err
	})
	if err != nil {
		return err
	}
	type fields Component // without UnmarshalJSON
	if err := json.Unmarshal(append(bytes.TrimSuffix(own, []byte{','}), '}'), (*fields)(c)); err != nil {
		return err
	}
	details := emptyDetails(c.Kind)
	if details == nil || rawDetails == nil {
		return nil
	}
	c.Details = details
	return json.Unmarshal(rawDetails, details)
}

// eachMember reads an object, or null. For each key it calls readValue, which must take the value from the decoder.
func eachMember(decoder *json.Decoder, readValue func(key string) error) (found bool, err error) {
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return false, err
	}
	if opening != json.Delim('{') {
		return false, fmt.Errorf("components: want an object, got %v", opening)
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err == nil {
			err = readValue(fmt.Sprint(key))
		}
		if err != nil {
			return true, err
		}
	}
	_, err = decoder.Token()
	return true, err
}
