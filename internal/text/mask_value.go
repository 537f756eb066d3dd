package text

import (
	"regexp"
	"strings"
)

var (
	nextParameter = regexp.MustCompile(`^[&;]\w[\w %\[\]-]{0,30}=`)
	// What fmt writes before a composite or a pointer: []string{, &main.Login{, map[.
	goType = regexp.MustCompile(`^(?:(?:&|\[\d*\]|\*|map\[[\w.]+\])*[\w.]+(?: \{\})?\{|&\{|map\[)`)
	// No secret, whatever its name: a host's port, or a setting that is only on or off.
	port      = regexp.MustCompile(`^:\d{2,5}(?:[^\w.+=-]|$)`)
	onOrOff   = regexp.MustCompile(`^(?:true|false|<nil>|null)(?:[\s,;)\]}]|$)`)
	scheme    = regexp.MustCompile(`^(?i:basic|bearer|token|digest|negotiate|ntlm|oauth|api-?key|key|bot|aws4-[\w-]+) +`)
	parameter = regexp.MustCompile(`^[\w-]+=[^=\s]`)
	cookieJar = regexp.MustCompile(`^[^\s;]+(?:; ?[^\s;]+)*`)
	// How a sentence goes on after "token: ": with a word, a short number, a file, or the name of a package.
	prose = regexp.MustCompile(`^(?:(?:[A-Z]?[a-z'_-]{1,15}|[^\s=]{1,4})[.,;]?|[\w./-]{1,24}:|(?:/[a-z._-]+)+:?)(?:\s|$)`)
	// How the errors start that Go programs wrap most. No secret does, whatever stands before it.
	wrappedError = regexp.MustCompile(`^: (?:context (?:canceled|deadline exceeded)|(?:dial|read|write) (?:tcp|udp|unix)|(?:open|read|stat) \S+: |` +
		`(?:Get|Post|Put) "|(?:rpc error|bcrypt|sql|pq|json|oauth2|crypto/\w+): |(?:unexpected )?EOF(?:\s|$))`)
	// A stricter test, for a name that no sentence would end in.
	sentence = regexp.MustCompile(`^(?:(?:[A-Z]?[a-z]{1,12}|\d{3}) [A-Za-z"]|[\w./-]{1,24}: |EOF\b)`)
)

// maskValues masks what follows each "=" or ":" that has the name of a secret before it.
func maskValues(s string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); i++ {
		if s[i] != '=' && s[i] != ':' {
			continue
		}
		from, to := secretSpan(s[copied:i], s[i:])
		if from == to {
			continue
		}
		out.WriteString(s[copied : i+from])
		out.WriteString(Masked)
		copied = i + to
		i = copied - 1
	}
	return out.String() + s[copied:]
}

// secretSpan finds the secret in rest, which starts with "=" or ":". The span is empty if there is none.
func secretSpan(before, rest string) (from, to int) {
	name := strings.TrimRight(strings.TrimSuffix(before, "%5D"), "\"'\\[] \t")
	meant := meaningOf(name)
	if meant == harmless || wrappedError.MatchString(rest) {
		return 0, 0
	}
	value := strings.TrimLeft(rest[1:], " \t")
	if strings.HasPrefix(rest, "=> ") {
		value = strings.TrimLeft(rest[2:], " \t")
	}
	if meant != password && (port.MatchString(rest) || onOrOff.MatchString(value) ||
		name == before && strings.HasPrefix(rest, ": ") && isProse(name, value, meant)) {
		return 0, 0
	}
	from, to = valueSpan(value, meant)
	start := len(rest) - len(value)
	return start + from, start + to
}

// isProse tells "invalid token: expired" from a header or a line of YAML, which are written the same way.
func isProse(before, value string, meant meaning) bool {
	rest, word := lastWord(before)
	before = before[max(len(before)-2*maxSecretName, 0):]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	name := line[strings.LastIndexAny(line, " \t")+1:]
	startsLine := name != before && strings.TrimLeft(line, " \t-") == name
	switch {
	case meant == authorization && scheme.MatchString(value), strings.ContainsAny(name, "-_"):
		return false
	case startsLine, endsInName(rest), word != strings.ToLower(word):
		return sentence.MatchString(value)
	default:
		return prose.MatchString(value)
	}
}

// valueSpan finds the value that s starts with, less its quotes or brackets. One that is never closed runs to the end.
func valueSpan(s string, meant meaning) (from, to int) {
	for _, quote := range []string{`"`, `'`, `\"`, "`"} {
		if strings.HasPrefix(s, quote) {
			return len(quote), len(quote) + quotedLength(s[len(quote):], quote)
		}
	}
	from = len(goType.FindString(s))
	if from == 0 && (strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")) {
		from = 1
	}
	switch {
	case from > 0:
		return from, from + bracketedLength(s[from:], s[from-1])
	case meant == cookies:
		return 0, len(cookieJar.FindString(s))
	case meant == authorization:
		return authorizationSpan(s)
	}
	return 0, bareLength(s)
}

// authorizationSpan leaves a scheme that it knows. Any other first word may be a scheme or the secret itself.
func authorizationSpan(s string) (from, to int) {
	from = len(scheme.FindString(s))
	last := from
	if first := bareLength(s); from == 0 && s[:first] != Masked && strings.HasPrefix(s[first:], " ") {
		last = first + 1
	}
	if parameter.MatchString(s[last:]) { // a list of them, as Digest has
		line, _, _ := strings.Cut(s, "\n")
		return from, max(from, len(strings.TrimSuffix(line, "\r")))
	}
	return from, last + bareLength(s[last:])
}

func bareLength(s string) (length int) {
	for ; length < len(s) && strings.IndexByte(spaces, s[length]) < 0; length++ {
		switch s[length] {
		case '\\':
			length++
		case '&', ';':
			if nextParameter.MatchString(s[length:]) {
				return length
			}
		}
	}
	return min(length, len(s))
}

func quotedLength(s, closing string) int {
	for i := 0; i < len(s); i++ {
		switch {
		case strings.HasPrefix(s[i:], closing+closing): // as SQL escapes it
			i += 2*len(closing) - 1
		case strings.HasPrefix(s[i:], closing):
			return i
		case closing == `\"` && strings.HasPrefix(s[i:], `\\\"`): // a quote, in JSON that is itself quoted
			i += 3
		case s[i] == '\\':
			i++
		}
	}
	return len(s)
}

func bracketedLength(s string, opening byte) int {
	closing := byte('}')
	if opening == '[' {
		closing = ']'
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '"':
			i += 1 + quotedLength(s[i+1:], `"`)
		case c == opening:
			depth++
		case c == closing && depth > 0:
			depth--
		case strings.HasPrefix(s[i:], "}}") && strings.Trim(s[i:min(i+3, len(s))], "} ,]") != "": // as ODBC escapes it
			i++
		case c == closing:
			return i
		}
	}
	return len(s)
}
