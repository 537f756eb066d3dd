package postgres

import "strings"

// statement is what the watch makes of some SQL.
type statement struct {
	verb     string
	chore    bool // bookkeeping, which succeeds on a server that can do no work
	readOnly bool // it makes its transaction so
	prepared bool // it is only being prepared
}

// The verbs are a fixed list, so that no SQL gets into a report.
var (
	workVerbs  = []string{"select", "insert", "update", "delete", "merge", "with", "call", "copy"}
	choreVerbs = []string{"begin", "commit", "rollback", "start", "end", "abort", "savepoint", "release", "set", "reset", "show", "discard", "deallocate"}
)

// classify goes by the first word.
func classify(sql string) statement {
	word, rest := firstWord(sql)
	if word == "" && rest == "" {
		return statement{verb: "ping", chore: true}
	}
	for _, verb := range workVerbs {
		if word == verb || strings.EqualFold(word, verb) {
			return statement{verb: verb}
		}
	}
	for _, verb := range choreVerbs {
		if strings.EqualFold(word, verb) {
			// Work may follow in the same string, and "set_balance" is the name of a prepared statement.
			_, more, _ := strings.Cut(rest, ";")
			alone := skipBlanks(more) == "" && !strings.HasPrefix(rest, "_")
			return statement{verb: verb, chore: alone, readOnly: strings.Contains(strings.ToLower(rest), "read only")}
		}
	}
	return statement{verb: "statement"}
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
		case strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql, "*/")
		default:
			return sql
		}
	}
	return ""
}
