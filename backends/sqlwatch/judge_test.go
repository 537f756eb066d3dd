package sqlwatch

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

type numberedError struct {
	Number   uint16
	SQLState [5]byte
}

func (*numberedError) Error() string { return "numbered" }

func numbered(number uint16, state string) error {
	return fmt.Errorf("wrapped: %w", &numberedError{number, [5]byte([]byte(state))})
}

type letteredError map[byte]string

func (letteredError) Error() string              { return "lettered" }
func (e letteredError) Field(letter byte) string { return e[letter] }

// These are the errors that a real server cannot be made to send on cue.
func TestRepliesAreKnownByTheirShape(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want wiring.Outcome
	}{
		"a full table":             {numbered(1114, "HY000"), wiring.Failure},
		"a deadlock":               {numbered(1213, "40001"), wiring.Answer},
		"a lost link":              {numbered(1158, "08S01"), wiring.Failure},
		"a packet that is too big": {numbered(1153, "08S01"), wiring.Ruined},
		"MariaDB's failed check":   {numbered(4025, "23000"), wiring.Answer},
		"that number on MySQL":     {numbered(4025, "HY000"), wiring.Doubtful},
		"a forbidden row":          {letteredError{'C': "42501", 'R': "ExecWithCheckOptions"}, wiring.Answer},
	} {
		fault, replied := judgeReply(c.err)
		assert.True(t, replied, name)
		assert.Equal(t, c.want, fault.Outcome, name)
	}
	for _, other := range []error{nil, errors.New("refused"), (*numberedError)(nil), struct{ *numberedError }{}} {
		_, replied := judgeReply(other)
		assert.False(t, replied, "%#v", other)
	}
}

func TestNoNumberHasTwoOutcomes(t *testing.T) {
	var seen []uint16
	for _, numbers := range mysqlNumbers {
		for _, number := range numbers {
			assert.False(t, slices.Contains(seen, number), number)
			seen = append(seen, number)
		}
	}
}
