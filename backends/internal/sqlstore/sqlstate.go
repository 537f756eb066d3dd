package sqlstore

import (
	"strings"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

const (
	readOnlyTransaction = "25006"
	lockNotAvailable    = "55P03"
	queryCanceled       = "57014"
)

// sqlStates follows the appendix "PostgreSQL Error Codes". A row matches an error whose code and routine start with the
// row's, and the first match decides. An error that matches no row is doubtful. The routine is the server's function
// that raised the error. Unlike the message, it is never translated.
var sqlStates = []struct {
	code, routine string
	outcome       wiring.Outcome
}{
	{"02", "", wiring.Answer}, // no data

	{"08P01", "exec_bind_message", wiring.Ruined}, // the wrong number of parameters
	{"08P01", "pq_getmsg", wiring.Ruined},         // a NUL in the statement
	{"08", "", wiring.Failure},                    // connection exception; PgBouncer's own errors are 08P01

	{"0B", "", wiring.Answer}, // invalid transaction initiation
	{"0F", "", wiring.Answer}, // locator exception
	{"0L", "", wiring.Answer}, // invalid grantor
	{"20", "", wiring.Answer}, // case not found
	{"21", "", wiring.Answer}, // cardinality violation

	{"2200H", "", wiring.Failure}, // a sequence has run out
	{"22", "", wiring.Answer},     // data exception

	{"23514", "ExecFindPartition", wiring.Doubtful}, // nobody has made the row's partition
	{"23", "", wiring.Answer},                       // integrity constraint violation
	{"24", "", wiring.Answer},                       // invalid cursor state

	{readOnlyTransaction, "", wiring.Failure},
	{"25P02", "", wiring.Ruined},   // it only echoes an earlier error
	{"25P03", "", wiring.Ruined},   // the caller left its transaction idle
	{"25P04", "", wiring.Doubtful}, // transaction timeout
	{"25", "", wiring.Answer},      // invalid transaction state

	{"27", "", wiring.Answer},  // triggered data change violation
	{"28", "", wiring.Failure}, // invalid authorization
	{"2B", "", wiring.Answer},  // dependent objects still exist
	{"2D", "", wiring.Answer},  // invalid transaction termination
	{"34", "", wiring.Answer},  // invalid cursor name
	{"3B", "", wiring.Answer},  // savepoint exception

	{"40003", "", wiring.Failure}, // statement completion unknown
	{"40", "", wiring.Answer},     // serialization failure, deadlock

	{"42501", "ExecWithCheckOptions", wiring.Answer}, // a row that a security policy forbids
	{"42501", "", wiring.Failure},                    // insufficient privilege
	// The rest of class 42 is doubtful: a migration can break any statement that names something.
	{"42601", "", wiring.Answer}, // syntax error
	{"42602", "", wiring.Answer}, // invalid name
	{"42622", "", wiring.Answer}, // name too long
	{"42939", "", wiring.Answer}, // reserved name
	{"42701", "", wiring.Answer}, // the column exists already
	{"42710", "", wiring.Answer}, // the object exists already
	{"42723", "", wiring.Answer}, // the function exists already
	{"42P03", "", wiring.Answer}, // the cursor exists already
	{"42P04", "", wiring.Answer}, // the database exists already
	{"42P06", "", wiring.Answer}, // the schema exists already
	{"42P07", "", wiring.Answer}, // the table exists already

	{"44", "", wiring.Answer},  // a view's check option
	{"53", "", wiring.Failure}, // insufficient resources: disk, memory, connections

	{"54000", "GetNew", wiring.Failure}, // writes are refused, to avoid a wraparound of transaction ids
	{"54000", "", wiring.Doubtful},      // a row or a table that is too large
	{"54", "", wiring.Answer},           // the statement is too complex

	// NOWAIT has lost a race, or meets a lock that stays.
	{lockNotAvailable, "heap", wiring.Doubtful},
	{lockNotAvailable, "RangeVar", wiring.Doubtful},
	{lockNotAvailable, "Lock", wiring.Doubtful},
	{lockNotAvailable, "", wiring.Failure}, // lock_timeout
	{"55P02", "", wiring.Answer},           // the parameter cannot be changed
	{"55P04", "", wiring.Answer},           // unsafe use of a new enum value

	{queryCanceled, "CopyGetData", wiring.Ruined}, // the caller's own source of rows failed
	{"57P05", "", wiring.Ruined},                  // the caller left its session idle
	{"57", "", wiring.Failure},                    // operator intervention: shutdown, statement timeout

	{"58", "", wiring.Failure}, // system error
	{"F0", "", wiring.Failure}, // configuration file error

	{"P0004", "", wiring.Doubtful}, // a failed assertion
	{"P0", "", wiring.Answer},      // raised by the caller's own function

	{"XX", "", wiring.Failure}, // internal error, corruption
}

// JudgeSQLState judges an error that the server sent, by its code and, on PostgreSQL, its routine.
func JudgeSQLState(code, routine string) Fault {
	fault := Fault{
		Outcome:       wiring.Doubtful,
		Interrupted:   code == queryCanceled, // a driver may ask the server to cancel a call
		ServerTimeout: routine == "ProcessInterrupts" && (code == lockNotAvailable || code == queryCanceled),
		ReadOnly:      code == readOnlyTransaction,
	}
	for _, row := range sqlStates {
		if strings.HasPrefix(code, row.code) && strings.HasPrefix(routine, row.routine) {
			fault.Outcome = row.outcome
			break
		}
	}
	return fault
}
