package text

import (
	"slices"
	"strings"
)

// meaning is what a name says of the value that follows it.
type meaning int

const (
	harmless      meaning = iota
	password              // a secret, wherever the name stands
	secret                // also a secret, but a sentence may end in such a name: "invalid token: expired"
	authorization         // a scheme and a secret
	cookies               // a list of secrets
)

// maxSecretName is how much of the end of a name is looked at.
const maxSecretName = 64

var (
	// A name goes by its last word, as "X-Amz-Security-Token" does and "token_ttl" does not. These may also end
	// a longer word, as in PGPASSWORD.
	endings = []struct {
		meaning meaning
		words   []string
	}{
		{password, []string{"password", "passwords", "passwd", "pwd", "passphrase", "passcode"}},
		{authorization, []string{"authorization"}},
		{cookies, []string{"cookie", "cookies"}},
		{secret, []string{"token", "secret", "secrets", "signature", "credential", "credentials", "sessionid", "sessid"}},
	}
	// These are secrets only as whole words: "bypass" is none.
	shortWords = []string{
		"pass", "pw", "sig", "auth", "authentication", "creds", "jwt", "hmac", "otp", "totp", "assertion", "bearer",
		"session", "csrf", "xsrf", "verifier",
	}
	// These say only how a value is written, and the word before them decides: SECRET_KEY_BASE.
	formats = []string{"value", "data", "base", "b", "hash", "string", "hex", "pem", "header", "raw", "plain", "confirmation"}

	// Every vendor names a key after itself, so a key with a qualifier is a secret unless it is one of these.
	plainKeys = []string{
		"partition", "routing", "idempotency", "primary", "foreign", "sort", "cache", "row", "hash", "range", "shard", "sharding",
		"object", "public", "pub", "lease", "lock", "map", "record", "message", "msg", "unique", "duplicate", "group", "entity",
		"start", "end", "first", "last", "next", "index", "label", "dedup", "ordering", "stream", "event", "aggregate", "item",
		"order", "redis", "etcd", "kv", "db", "s", "file", "config", "context", "lookup", "missing", "unknown", "bad", "invalid",
	}
	// Where a space or nothing stands before "key", as in "duplicate key" and "monkey", only these make it a secret.
	secretKeys = []string{
		"api", "access", "secret", "private", "account", "auth", "app", "shared", "signing", "encryption", "master", "license",
		"subscription", "session", "client",
	}
)

// SecretKey reports whether a value with this name, such as "db.password", is a credential.
func SecretKey(key string) bool { return meaningOf(key) != harmless }

// meaningOf judges the name that s ends in.
func meaningOf(s string) meaning {
	rest, word := lastWord(s[max(len(s)-maxSecretName, 0):])
	for isAny(word, formats) && endsInName(rest) {
		rest, word = lastWord(rest)
	}
	if strings.EqualFold(word, "token") && endsInAny(rest, "bearer ") {
		return password
	}
	for _, ending := range endings {
		if endsInAny(word, ending.words...) {
			return ending.meaning
		}
	}
	if isAny(word, shortWords) || isSecretKey(rest, word) || isSecretID(rest, word) || inQuery(rest) && isAny(word, queryWords) {
		return secret
	}
	return harmless
}

// queryWords are ordinary anywhere but in a URL's query.
var queryWords = []string{"key", "code", "sid", "ticket"}

func inQuery(before string) bool { return endsInAny(before, "?", "&", `\u0026`, "&amp;") }

// isSecretID knows the ids that are enough to get in with.
func isSecretID(rest, word string) bool {
	_, qualifier := lastWord(rest)
	return strings.EqualFold(word, "id") && isAny(qualifier, []string{"session", "secret"})
}

func isSecretKey(rest, word string) bool {
	if endsInAny(word, "keys") {
		word = word[:len(word)-1]
	}
	switch {
	case !endsInAny(word, "key"):
		return false
	case len(word) > len("key"):
		return endsInAny(word[:len(word)-len("key")], secretKeys...)
	case !endsInName(rest):
		return endsInAny(strings.TrimSuffix(rest, " "), secretKeys...)
	}
	_, qualifier := lastWord(rest)
	return len(qualifier) > 1 && !isAny(qualifier, plainKeys)
}

// lastWord splits a name before its last word, however its words are joined. Digits belong to no word.
func lastWord(name string) (rest, word string) {
	end := len(strings.TrimRight(name, "0123456789_-."))
	start := end
	for start > 0 && isLower(name[start-1]) {
		start--
	}
	if start == end {
		for start > 0 && isUpper(name[start-1]) {
			start--
		}
	} else if start > 0 && isUpper(name[start-1]) {
		start--
	}
	return name[:start], name[start:end]
}

func endsInName(s string) bool { return s != "" && isNameByte(s[len(s)-1]) }

func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c == '.' }

func isAny(word string, words []string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return len(word) == len(other) && strings.EqualFold(word, other) })
}

func endsInAny(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool {
		return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
	})
}
