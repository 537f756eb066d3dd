package actors

import (
	"errors"
	"fmt"

	"github.com/nodehealth/nodehealth/internal/text"
)

func checkName(noun, name string) error {
	if text.ValidName(name) {
		return nil
	}
	return fmt.Errorf("%s %.140q: a name must be 1 to %d printable characters with no /", noun, name, text.MaxName)
}

var errNilFunction = errors.New("its function is nil")
