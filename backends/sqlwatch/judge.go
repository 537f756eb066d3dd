package sqlwatch

import (
	"errors"
	"reflect"
	"strings"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// judgeReply judges an error that the server sent, and reports whether err is one. No driver is linked, so
// such an error is known by its exported methods and fields.
func judgeReply(err error) (fault sqlstore.Fault, replied bool) {
	for ; err != nil; err = errors.Unwrap(err) {
		switch reply := err.(type) { //nolint:errorlint // the loop unwraps
		case interface{ SQLState() string }: // lib/pq, pgx
			routine, _ := field[string](err, "Routine")
			return sqlstore.JudgeSQLState(reply.SQLState(), routine), true
		case interface{ Field(byte) string }: // bun's pgdriver, by the protocol's own letters
			return sqlstore.JudgeSQLState(reply.Field('C'), reply.Field('R')), true
		}
		if number, ok := field[uint16](err, "Number"); ok { // go-sql-driver/mysql
			state, _ := field[[5]byte](err, "SQLState")
			return judgeMySQL(number, string(state[:])), true
		}
		if code, ok := sqliteCode(err); ok {
			return judgeSQLite(code), true
		}
	}
	return sqlstore.Fault{}, false
}

func field[T any](err error, name string) (none T, ok bool) {
	if f := fieldOf(err, name); f.IsValid() {
		return reflect.TypeAssert[T](f)
	}
	return none, false
}

// fieldOf returns an exported field of an error that is a struct, or the zero Value.
func fieldOf(err error, name string) reflect.Value {
	value := reflect.Indirect(reflect.ValueOf(err))
	if value.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	described, ok := value.Type().FieldByName(name)
	if !ok {
		return reflect.Value{}
	}
	f, _ := value.FieldByIndexErr(described.Index) // it is zero behind an embedded pointer that is nil
	return f
}

// sqliteCode returns the primary result code. It is a field in mattn/go-sqlite3, and a method in modernc.org/sqlite.
func sqliteCode(err error) (code int, ok bool) {
	if !strings.Contains(typeOf(err).PkgPath(), "sqlite") {
		return 0, false
	}
	if reply, ok := err.(interface{ Code() int }); ok {
		return reply.Code() & 0xff, true
	}
	if f := fieldOf(err, "Code"); f.CanInt() {
		return int(f.Int()), true
	}
	return 0, false
}

const (
	mysqlLockWaitTimeout     = 1205
	mysqlOptionPrevents      = 1290 // --read-only, mostly
	mysqlInterrupted         = 1317
	mysqlReadOnlyTransaction = 1792
	mysqlReadOnlyMode        = 1836
	mariaDBStatementTimeout  = 1969
	mysqlStatementTimeout    = 3024
)

// mysqlNumbers has the errors of MySQL and MariaDB whose SQLSTATE is too coarse, as HY000 and 42000 are.
// None has one meaning on MySQL and another on MariaDB.
var mysqlNumbers = wiring.Table[uint16]{
	wiring.Failure: {
		1004, 1016, 1021, 1023, 1024, 1026, 1030, 1180, 1181, 1598, // a file, the engine or the log failed
		1033, 1034, 1194, 1195, 1712, // corruption
		1037, 1038, 1041, 1114, 1135, 1197, 1206, // out of memory or space
		1040, 1203, 1226, 1461, 1637, // too many connections, statements or transactions
		167, 1467, // auto_increment has run out
		1044, 1045, 1129, 1130, 1698, 1820, 1862, // the user is refused
		3118,                   // the account is locked
		1142, 1143, 1227, 1370, // a missing privilege
		1053, 1927, 3032, mysqlInterrupted, // shutdown, KILL, offline mode
		3098, 3100, // group replication refuses the write
		1036, 1223, mysqlOptionPrevents, mysqlReadOnlyTransaction, mysqlReadOnlyMode,
		mysqlLockWaitTimeout, mariaDBStatementTimeout, mysqlStatementTimeout,
	},
	wiring.Answer: {
		1064, 1065, 1149, // a syntax error
		1007, 1050, 1060, 1061, 1304, 1359, 1826, // it exists already
		1265, 1364, 1366, 1369, 3819, // bad data, or a check
		1172,       // too many rows for SELECT INTO
		1020, 3101, // the caller lost a race
		1644, // raised by the caller's own SIGNAL
	},
	wiring.Doubtful: {
		1136, // the count of columns, which a migration can change
		1526, // nobody has made the row's partition
		3572, // NOWAIT has lost a race, or meets a lock that stays
	},
	wiring.Ruined: {
		1153, 1210, 1390, // a packet that is too large, or the wrong arguments
	},
}

// judgeMySQL judges an error by its number. For a number that is not listed, the class of the SQLSTATE decides, which
// is standard.
func judgeMySQL(number uint16, state string) sqlstore.Fault {
	outcome, listed := mysqlNumbers.Find(func(known uint16) bool { return known == number })
	if !listed {
		outcome = sqlstore.JudgeSQLState(state, "").Outcome
	}
	return sqlstore.Fault{
		Outcome:       outcome,
		Interrupted:   number == mysqlInterrupted,
		ServerTimeout: number == mysqlLockWaitTimeout || number == mariaDBStatementTimeout || number == mysqlStatementTimeout,
		ReadOnly:      number == mysqlOptionPrevents || number == mysqlReadOnlyTransaction || number == mysqlReadOnlyMode,
	}
}

// judgeSQLite judges one of SQLite's primary result codes.
func judgeSQLite(code int) sqlstore.Fault {
	switch code {
	case 5: // BUSY: the wait for another connection's lock ran out
		return sqlstore.Fault{Outcome: wiring.Failure, ServerTimeout: true}
	case 8: // READONLY
		return sqlstore.Fault{Outcome: wiring.Failure, ReadOnly: true}
	case 9: // INTERRUPT
		return sqlstore.Fault{Outcome: wiring.Failure, Interrupted: true}
	case 2, 3, 7, 10, 11, 13, 14, 15, 22, 23, 26: // INTERNAL, PERM, NOMEM, IOERR, CORRUPT, FULL, CANTOPEN, PROTOCOL, NOLFS, AUTH, NOTADB
		return sqlstore.Fault{Outcome: wiring.Failure}
	case 19, 20: // CONSTRAINT, MISMATCH
		return sqlstore.Fault{Outcome: wiring.Answer}
	case 18, 21, 25: // TOOBIG, MISUSE, RANGE
		return sqlstore.Fault{Outcome: wiring.Ruined}
	default: // ERROR, which is a missing table as well as a syntax error; ABORT, LOCKED, SCHEMA
		return sqlstore.Fault{Outcome: wiring.Doubtful}
	}
}
