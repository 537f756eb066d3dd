package messages

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON writes an object whose keys keep the siblings' order, which a map would lose.
func (cs Components) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := cs.write(&out, json.NewEncoder(&out))
	return out.Bytes(), err
}

// write encodes the children itself, because encoding/json would scan their text again at each level.
func (cs Components) write(out *bytes.Buffer, encoder *json.Encoder) error {
	out.WriteByte('{')
	var bare Component
	for i := range cs {
		if i > 0 {
			out.WriteByte(',')
		}
		bare = cs[i]
		bare.Components = nil
		if err := encoder.Encode(&bare.Name); err != nil {
			return err
		}
		out.WriteByte(':')
		if err := encoder.Encode(&bare); err != nil {
			return err
		}
		if below := cs[i].Components; len(below) > 0 {
			out.Truncate(out.Len() - len("}\n"))
			out.WriteString(`,"components":`)
			if err := below.write(out, encoder); err != nil {
				return err
			}
			out.WriteByte('}')
		}
	}
	out.WriteByte('}')
	return nil
}
