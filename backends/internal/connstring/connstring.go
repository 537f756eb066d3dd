// Package connstring parses connection strings without letting a password into an error.
package connstring

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/internal/text"
)

// Parse trims the white space around s, and returns what parse makes of the rest.
//
// A parser's error quotes the piece of input that it stumbled on. In a broken string that piece may be half a password,
// which no pattern can find afterwards. So Parse drops that error, and returns the parser's error for the masked
// string.
func Parse[Config any](s string, parse func(string) (Config, error)) (Config, error) {
	s = strings.TrimSpace(s)
	config, err := parse(s)
	if err == nil {
		return config, nil
	}
	masked := Mask(s)
	cause := "the fault is in a masked part: check the port, and quote or percent-encode special characters in the password"
	if _, err := parse(masked); err != nil {
		cause = text.Printable(err.Error())
	}
	var none Config
	return none, fmt.Errorf("connection string %q: %s", masked, cause)
}

// Mask returns a connection string with whatever may be secret in it hidden.
func Mask(s string) string { return text.Mask(mask(s)) }

var (
	scheme = regexp.MustCompile(`^["']?[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// A key that is, or may be a misspelling or an encoding of, a secret's.
	secretKey = regexp.MustCompile(`(?i)(pas|pw|secret|token|%)[\w%]*\s*=\s*|password\s*[:\s]\s*`)
	// A secret with a stray space or "&" runs on, so only a well-known key ends it.
	plainKey = regexp.MustCompile(`[\s&](host|port|dbname|db|user|sslmode|protocol|\w+_timeout|pool_\w+)=`)
	// MySQL's form has no scheme, and starts with the user and the password.
	userFirst = regexp.MustCompile(`^[^:=/\s]*:`)
	// Host names and ports, up to the path or the query.
	plainHosts = regexp.MustCompile(`^((\[[^\]]*\]|[^:/?,]*)(:\d+)?,?)*([/?]|$)`)
)

// mask hides every part of s that may belong to a password, however s is broken.
func mask(s string) string {
	hidden := make([]bool, len(s))
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}

	for _, key := range secretKey.FindAllStringIndex(s, -1) {
		end := len(s)
		if next := plainKey.FindStringIndex(s[key[1]:]); next != nil {
			end = key[1] + next[0]
		}
		hide(key[1], end)
	}

	start := len(scheme.FindString(s))
	rest := s[start:]
	colon, at := strings.IndexByte(rest, ':'), strings.LastIndexByte(rest, '@')
	switch {
	case start > 0 && at >= 0: // the user too, since it may be a token
		hide(start, start+at)
	case colon >= 0 && colon < at:
		hide(start+colon+1, start+at)
	case (start > 0 || userFirst.MatchString(s) && !strings.HasPrefix(s, "file:")) && !plainHosts.MatchString(rest): // "user:password" that lost its "@"
		hide(start+colon+1, len(s))
	}

	var masked strings.Builder
	for i := range len(s) {
		if !hidden[i] {
			masked.WriteByte(s[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString("xxxxx")
		}
	}
	return masked.String()
}

// List returns a parser of a list such as "a:1, b:2", which checks each member.
func List(check func(member string) error) func(string) ([]string, error) {
	return func(list string) (members []string, _ error) {
		for member := range strings.SplitSeq(list, ",") {
			member = strings.TrimSpace(member)
			if err := check(member); err != nil {
				return nil, err
			}
			members = append(members, member)
		}
		return members, nil
	}
}

// CheckHostPort returns an error unless address is a host and a port number. A driver would accept any other
// address, and then dial it for ever.
func CheckHostPort(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("invalid port %q", port)
	}
	return nil
}
