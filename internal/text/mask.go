package text

import (
	"regexp"
	"strings"
)

// Masked stands where a credential was.
const Masked = "***"

const (
	// redacted is what net/url and the backends put where a credential was.
	redacted = "xxxxx"
	spaces   = " \t\n\f\r"
	urlUser  = `:\\?/\\?/[^\s:/"]*:` // with its slashes escaped or not, as in JSON
)

// hinted is an expression with a hint that all its matches contain. The hint spares most text the far slower expression.
type hinted struct {
	hint  string
	shape *regexp.Regexp
}

var (
	// Each shape keeps its two groups, and masks what stands between them.
	shapes = []hinted{
		// A user whose password is empty or a placeholder is a token.
		{":@", regexp.MustCompile(`(:\\?/\\?/)[^\s:/"@]+(:@)`)},
		{":x-oauth-basic@", regexp.MustCompile(`(://)[^\s:/"@]+(:x-oauth-basic@)`)},
		// A password runs to the last "@": one with a bare "@", "/", quote or space in it is the very kind
		// that a parser refuses, and quotes in its error.
		{"@", regexp.MustCompile(`("[\w+.-]+` + urlUser + `)(?:\\.|[^"\\])*(@)`)},
		{"@", regexp.MustCompile(`(` + urlUser + `)[^\s"]*(@)`)},
		{"@", regexp.MustCompile(`(://[^\s:/"@\[]*:)\d*[A-Za-z!$%^&_+=~-][^\s"@]*(?: [^\s"@]+){1,4}(@)`)},
		{"@", regexp.MustCompile(`([^\s:"]:)[^\s"]*(@(?:tcp[46]?|unix)\()`)}, // MySQL's, with no scheme
		{"@/", regexp.MustCompile(`(\w:)[^\s"/][^\s"]*(@/)`)},
		// A user is a token if it is this long.
		{"@", regexp.MustCompile(`(:\\?/\\?/)[\w.~%+=-]{20,}((?::\*\*\*)?@)`)},
		// net/url takes the start of a password for a port, and may have cut the rest off as a fragment.
		{"invalid port", regexp.MustCompile(`(` + urlUser + `)(?:\\.|[^"\\@])*(": invalid port)`)},
		{"invalid port", regexp.MustCompile(`(invalid port ":)(?:\\.|[^"\\])*(")`)},
		{"User:", regexp.MustCompile(`(\bUser:[^\s:]*:)\S+`)}, // a url.URL, printed as a struct
		{"Scheme:http", regexp.MustCompile(`(\bScheme:https? Opaque: User:)[^\s:]+( )`)},
		{"eyJ", regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*()`)}, // a JSON web token
		{"PRIVATE KEY-----", regexp.MustCompile(`(PRIVATE KEY-----)(?:\s|\\[nr])*[\w+/=][^-]*(-----END|$)`)},
	}
	bearerToken = regexp.MustCompile(`(?i)(bearer\s+)([^\s"'\]]+)`)
	// Outside a header, "basic" must be followed by something that is no plain word.
	basicToken = regexp.MustCompile(
		`((?i:authorization\W+basic)\s+)[\w+/]+=*|((?i:\bbasic)\s+)[\w+/][a-z]*[A-Z0-9+/][\w+/]{2,}=*`)
	loneUser = regexp.MustCompile(`([A-Za-z][\w+.-]*):\\?/\\?/([^\s:/?"@]+)@[^\s/"@]*(?:[\s/"]|$)`)
	// In these schemes a user with no password is only a login. In others, such as https and nats, it is a token.
	loginSchemes = []string{"ssh", "sftp", "ftp", "postgres", "postgresql", "mysql"}

	// The ways to put a name before its value with no "=" or ":" between them. Each has the two as its groups.
	pairs = []hinted{
		{"-", regexp.MustCompile(`(?:^|[\s\["'])--?([A-Za-z][\w.-]*)["']?,? +("[^"]*"|'[^']*'|[^\s"'-]\S*)`)}, // a flag
		{"%3D", regexp.MustCompile(`(?:%3F|%26|=)([\w.-]+)%3D([^\s"&]+)`)},                                    // in a URL within a URL
		{" '", regexp.MustCompile(`\b(PASSWORD|password) ('(?:''|[^'])*')`)},                                  // SQL
		{"</", regexp.MustCompile(`<([\w.-]+)>([^<]+)</`)},
		// A header or a variable as a struct, in Go or in JSON
		{"alue", regexp.MustCompile(`(?i)\b(?:name|key)\\?"?: ?\\?"?([\w.-]+)\\?"?,?\s*\\?"?values?\\?"?: ?` +
			`((?:\[\]\w+)?\{[^}]*\}|\[[^\]]*\]|\\?"(?:\\[^"]|[^"\\]|\\"[^,}])*\\?"|[^}\n]+)`)},
	}
)

// Mask replaces the credentials in s: those in URLs, bearer and basic tokens, and each value whose name says
// that it is one, as in a header, a map, a query, a struct, JSON or a setting. In doubt it masks too much. It
// reads the whole of s; [Scrub] is for text of any length.
func Mask(s string) string {
	for _, known := range shapes {
		if strings.Contains(s, known.hint) {
			s = known.shape.ReplaceAllString(s, "${1}"+Masked+"${2}")
		}
	}
	if strings.Contains(s, "@") {
		s = maskSecondGroup(s, loneUser, func(scheme string) bool { return !endsInAny(scheme, loginSchemes...) })
	}
	for _, known := range pairs {
		if strings.Contains(s, known.hint) {
			s = maskSecondGroup(s, known.shape, SecretKey)
		}
	}
	lower := strings.ToLower(s)
	if strings.Contains(lower, "bearer") {
		s = bearerToken.ReplaceAllStringFunc(s, maskBearer)
	}
	if strings.Contains(lower, "basic") {
		s = basicToken.ReplaceAllString(s, "${1}${2}"+Masked)
	}
	return maskValues(s)
}

// maskSecondGroup masks the second group of each match whose first group passes a test.
func maskSecondGroup(s string, shape *regexp.Regexp, isSecret func(first string) bool) string {
	var out strings.Builder
	copied := 0
	for _, at := range shape.FindAllStringSubmatchIndex(s, -1) {
		if s[at[4]:at[5]] != redacted && isSecret(s[at[2]:at[3]]) {
			out.WriteString(s[copied:at[4]] + Masked)
			copied = at[5]
		}
	}
	return out.String() + s[copied:]
}

func maskBearer(match string) string {
	parts := bearerToken.FindStringSubmatch(match)
	if strings.EqualFold(strings.TrimRight(parts[2], ":,."), "token") {
		return match // "missing bearer token"
	}
	return parts[1] + Masked
}
