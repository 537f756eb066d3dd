package sqlstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQueryIsShownWithoutItsValues(t *testing.T) {
	for sql, want := range map[string]string{
		"select id\n  from events where id = $1;":      "select id from events where id = $1",
		"-- name: List\nselect * from \"events\"":      `select * from "events"`,
		"select * from users where pin = 1234":         "select * from users where pin = ...",
		"select * from users where name = 'ann'":       "select * from users where name = ...",
		`select * from users where name = "ann"`:       "select * from users where name = ...",
		"select * from users where name = $$ann$$ or ": "select * from users where name = ...",
		"": "",
	} {
		assert.Equal(t, want, withoutValues(sql))
	}
}
