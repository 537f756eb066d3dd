package sqlstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClassify(t *testing.T) {
	for sql, want := range map[string]Statement{
		"-- name: Append\n/* x */ (INSERT into t)": {Verb: "insert"},
		"# a comment\nreplace into t":              {Verb: "replace"},
		"vacuum":                                   {Verb: "statement"},
		"$1":                                       {Verb: "statement"},
		" ; ":                                      {Verb: "ping", Chore: true},
		"ROLLBACK; -- done":                        {Verb: "rollback", Chore: true, Closes: true},
		"rollback work TO a":                       {Verb: "rollback", Chore: true},
		"begin isolation level serializable READ ONLY": {Verb: "begin", Chore: true, ReadOnly: true, Opens: true},
		"start transaction":                            {Verb: "start", Chore: true, Opens: true},
		"start replica":                                {Verb: "start", Chore: true},
		"begin; insert into t default values":          {Verb: "begin", Opens: true},
		"begin; insert into t default values; commit;": {Verb: "begin", Closes: true},
		"LOCK TABLES t write":                          {Verb: "statement", Opens: true},
		"unlock tables":                                {Verb: "statement", Closes: true},
		"set_balance":                                  {Verb: "set"},
	} {
		want.SQL = sql
		assert.Equal(t, want, Classify(sql), sql)
	}
}
