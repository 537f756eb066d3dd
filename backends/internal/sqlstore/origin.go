package sqlstore

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/text"
)

const maxQuery = 120 // bytes that are shown

// origin is the code that last used a connection. Code that leaks a connection has returned long before the pool is
// empty, so no stack shows the line by then.
type origin struct {
	mu    sync.Mutex // guards the rest
	stack [32]uintptr
	depth int
	sql   string
}

// note keeps the stack of the call that took the connection, and the text of the latest call. It allocates nothing.
func (o *origin) note(sql string, inTx bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sql = sql
	if !inTx {
		o.depth = runtime.Callers(3, o.stack[:])
	}
}

func (o *origin) read() (place, sql string) {
	o.mu.Lock()
	stack, depth, sql := o.stack, o.depth, o.sql
	o.mu.Unlock()
	return evidence.Trace(stack[:depth]).Place(), sql
}

// leaker names the line that has left the most connections with open rows or an open transaction. It returns
// nothing if there is none.
func (w *Watch) leaker() (said string) {
	counts, most := map[string]int{}, 0
	for _, c := range states(w.sessions.list()) {
		if !c.calling && !c.inTx || !c.leftSince(now()-w.health.Options().Tick()) {
			continue
		}
		place, sql := c.session.origin.read()
		counts[place]++
		if place == "" || counts[place] <= most {
			continue
		}
		most = counts[place]
		said = fmt.Sprintf("%s took %d of its connections and has left rows open", place, most)
		if c.inTx {
			said = fmt.Sprintf("%s took %d of its connections and has left a transaction open", place, most)
		}
		if query := withoutValues(sql); query != "" {
			said += ", after `" + query + "`"
		}
	}
	return said
}

// beforeValues matches keywords, names and placeholders. It stops at anything that may be a value.
var beforeValues = regexp.MustCompile(`^(?:(?i:from|into|join|update)\s+"[\w.]+"|[A-Za-z_][\w.]*|\$\d+|[\s,*()=<>?.` + "`" + `])*`)

// withoutValues returns the start of a statement, up to its first literal, since a literal may be a secret.
func withoutValues(sql string) string {
	sql = strings.TrimRight(skipBlanks(sql), "; \t\r\n")
	start := beforeValues.FindString(sql)
	shown := strings.Join(strings.Fields(start), " ")
	if shown != "" && len(start) < len(sql) {
		shown += " ..."
	}
	return text.Cut(shown, maxQuery)
}
