package sqlstore

import "strings"

// Statement is what the watch makes of some SQL.
type Statement struct {
	SQL      string // empty if the driver does not give it
	Verb     string
	Chore    bool // bookkeeping, which succeeds on a server that can do no work
	ReadOnly bool // the statement makes its transaction read-only
	Prepared bool // it is only being prepared
	// The statement begins or ends a transaction, or MySQL's LOCK TABLES. These are for a driver that does not say
	// whether a transaction is open.
	Opens, Closes bool
}

// The verbs are a fixed list, so that no SQL gets into the name of an operation.
var (
	workVerbs  = []string{"select", "insert", "update", "delete", "merge", "with", "call", "copy", "replace"}
	choreVerbs = []string{"begin", "commit", "rollback", "start", "end", "abort", "savepoint", "release", "set", "reset", "show", "discard", "deallocate"}
)

// Classify describes a statement by its first word.
func Classify(sql string) Statement {
	word, rest := firstWord(sql)
	if word == "" && rest == "" {
		return Statement{SQL: sql, Verb: "ping", Chore: true}
	}
	for _, verb := range workVerbs {
		if word == verb || strings.EqualFold(word, verb) {
			return Statement{SQL: sql, Verb: verb}
		}
	}
	for _, verb := range choreVerbs {
		if strings.EqualFold(word, verb) {
			// Work may follow in the same string, and "set_balance" is the name of a prepared statement.
			_, more, _ := strings.Cut(rest, ";")
			alone := skipBlanks(more) == "" && !strings.HasPrefix(rest, "_")
			opens, closes := transactionEffect(sql)
			readOnly := strings.Contains(strings.ToLower(rest), "read only")
			return Statement{SQL: sql, Verb: verb, Chore: alone, ReadOnly: readOnly, Opens: opens, Closes: closes}
		}
	}
	return Statement{SQL: sql, Verb: "statement", Opens: strings.EqualFold(word, "lock"), Closes: strings.EqualFold(word, "unlock")}
}

// transactionEffect reports whether the SQL leaves a transaction open or closed. The last statement that begins or ends
// a transaction decides.
func transactionEffect(sql string) (opens, closes bool) {
	for part := range strings.SplitSeq(strings.ToLower(sql), ";") {
		switch word, rest := firstWord(part); {
		case word == "begin", word == "start" && strings.Contains(rest, "transaction"):
			opens, closes = true, false
		case word == "commit", word == "end", word == "abort", word == "rollback" && !strings.Contains(rest, "to"):
			opens, closes = false, true
		}
	}
	return opens, closes
}

// firstWord and skipBlanks go byte by byte: the functions of package strings made up a fifth of a call's cost.
func firstWord(sql string) (word, rest string) {
	sql = skipBlanks(sql)
	end := 0
	for end < len(sql) && ('a' <= sql[end] && sql[end] <= 'z' || 'A' <= sql[end] && sql[end] <= 'Z') {
		end++
	}
	return sql[:end], sql[end:]
}

func skipBlanks(sql string) string {
	for sql != "" {
		switch {
		case sql[0] <= ' ', sql[0] == '(', sql[0] == ';':
			sql = sql[1:]
		case sql[0] == '#', strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql, "*/")
		default:
			return sql
		}
	}
	return ""
}
