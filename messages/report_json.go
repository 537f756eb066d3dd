package messages

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON writes an object whose keys keep the siblings' order, which a map would lose.
func (cs Components) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	out.WriteByte('{')
	for i := range cs {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := encoder.Encode(cs[i].Name); err != nil {
			return nil, err
		}
		out.WriteByte(':')
		if err := encoder.Encode(&cs[i]); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}
