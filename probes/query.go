package probes

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// query reads the parameters of a route below /supervisor. It collects every mistake, so that one answer names them all.
type query struct {
	url.Values
	err error
}

func (q *query) refuse(name, want string) {
	q.err = errors.Join(q.err, fmt.Errorf("%s is %.64q, and must be %s", name, q.Get(name), want))
}

// takesOnly refuses any other parameter. A misspelt filter would otherwise be ignored.
func (q *query) takesOnly(known ...string) {
	for _, name := range slices.Sorted(maps.Keys(q.Values)) {
		if !slices.Contains(known, name) {
			q.err = fmt.Errorf("unknown parameter %.64q; this route takes %s", name, cmp.Or(strings.Join(known, " and "), "none"))
			return
		}
	}
}

// flag takes a parameter with no value as true.
func (q *query) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(q.Get(name), strconv.FormatBool(q.Has(name))))
	if err != nil {
		q.refuse(name, "true or false")
	}
	return value
}

// limit returns the largest int if the parameter is missing.
func (q *query) limit(name string) int {
	if !q.Has(name) {
		return math.MaxInt
	}
	count, err := strconv.Atoi(q.Get(name))
	if err != nil || count < 1 {
		q.refuse(name, "a whole number from 1")
	}
	return count
}

// level returns a level below every other if the parameter is missing.
func (q *query) level(name string) slog.Level {
	level := slog.Level(math.MinInt)
	if q.Has(name) && level.UnmarshalText([]byte(q.withPlusSigns(name))) != nil {
		q.refuse(name, "debug, info, warn or error")
	}
	return level
}

// time takes a time or an age. It returns the zero time if the parameter is missing.
func (q *query) time(name string) time.Time {
	if ago, err := time.ParseDuration(q.Get(name)); err == nil && ago >= 0 {
		return time.Now().Add(-ago)
	}
	at, err := time.Parse(time.RFC3339, q.withPlusSigns(name))
	if err != nil && q.Has(name) {
		q.refuse(name, "a time such as 2026-01-02T15:04:05Z, or an age such as 5m")
	}
	return at
}

// withPlusSigns restores the plus of +02:00 or INFO+2. A query turns an unescaped plus into a space.
func (q *query) withPlusSigns(name string) string { return strings.ReplaceAll(q.Get(name), " ", "+") }
