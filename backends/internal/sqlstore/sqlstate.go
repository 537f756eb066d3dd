package sqlstore

import "github.com/nodehealth/nodehealth/backends/internal/wiring"

const (
	readOnlyTransaction = "25006"
	lockNotAvailable    = "55P03"
	queryCanceled       = "57014"
)

// sqlStates follows the appendix "PostgreSQL Error Codes". A key is the start of "code:routine", and the longest key
// that matches decides. An error that matches no key is doubtful. The routine is the server's function that raised the
// error. Unlike the message, it is never translated.
var sqlStates = wiring.Table[string]{
	wiring.Failure: {
		"08",          // connection exception; PgBouncer's own errors are 08P01
		"28", "42501", // invalid authorization, insufficient privilege
		"53", "2200H", // the disk, memory, connections or a sequence have run out
		"57",             // operator intervention: shutdown, statement timeout
		"58", "F0", "XX", // an error of the system or of the configuration file, or corruption
		"40003",                             // statement completion unknown
		readOnlyTransaction, "54000:GetNew", // writes are refused, the latter to avoid a wraparound of transaction ids
		lockNotAvailable, // lock_timeout
	},
	wiring.Answer: {
		"02", "20", "21", // no data, no case, or too many rows
		"22", "23", "27", "44", // bad data, or data that a constraint, a trigger or a view's check option refuses
		"0B", "25", "2D", "3B", // misuse of a transaction or a savepoint
		"0F", "24", "34", // misuse of a locator or a cursor
		"0L", "2B", // an invalid grantor, or dependent objects still exist
		"40",                         // serialization failure, deadlock
		"42501:ExecWithCheckOptions", // a row that a security policy forbids
		// The rest of class 42 is doubtful: a migration can break any statement that names something.
		"42601", "42602", "42622", "42939", // a syntax error, or a name that is invalid, too long or reserved
		"42701", "42710", "42723", "42P03", "42P04", "42P06", "42P07", // it exists already
		"54",             // the statement is too complex
		"55P02", "55P04", // a parameter that cannot be changed, or unsafe use of a new enum value
		"P0", // raised by the caller's own function
	},
	wiring.Doubtful: {
		"23514:ExecFindPartition",                    // nobody has made the row's partition
		"25P04",                                      // transaction timeout
		"54000",                                      // a row or a table that is too large
		"55P03:heap", "55P03:RangeVar", "55P03:Lock", // NOWAIT has lost a race, or meets a lock that stays
		"P0004", // a failed assertion
	},
	wiring.Ruined: {
		"08P01:exec_bind_message", // the wrong number of parameters
		"08P01:pq_getmsg",         // a NUL in the statement
		"25P02",                   // it only echoes an earlier error
		"25P03", "57P05",          // the caller left its transaction or its session idle
		"57014:CopyGetData", // the caller's own source of rows failed
	},
}

// JudgeSQLState judges an error that the server sent, by its code and, on PostgreSQL, its routine.
func JudgeSQLState(code, routine string) Fault {
	return Fault{
		Outcome:       wiring.ByPrefix(sqlStates, code+":"+routine),
		Interrupted:   code == queryCanceled, // a driver may ask the server to cancel a call
		ServerTimeout: routine == "ProcessInterrupts" && (code == lockNotAvailable || code == queryCanceled),
		ReadOnly:      code == readOnlyTransaction,
	}
}
