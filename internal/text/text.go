// Package text makes words that came from the host fit to keep and to show.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxEntry is the most that is kept of one error or log record, in bytes.
const MaxEntry = 4096

// Window is how much of a long text is searched. It is more than is kept, since masking shortens.
const Window = 2 * MaxEntry

// Scrub masks the credentials in s, applies redact unless it is nil, and cuts the result at MaxEntry.
// Its cost does not grow with the length of s, and no cut leaves part of a password behind.
func Scrub(s string, redact func(string) string) string {
	s = Mask(head(s))
	if redact != nil {
		s = redact(s)
	}
	return Cut(s, MaxEntry)
}

// head returns the start of s. A URL's password is known only by the "@" after it, so head ends
// between two words or, in a very long word, before anything that could be a password.
func head(s string) string {
	if len(s) <= Window {
		return s
	}
	s = s[:Window]
	wordStart := strings.LastIndexAny(s, spaces+`"`) + 1
	if wordStart >= MaxEntry {
		return s[:wordStart]
	}
	if colon := strings.IndexByte(s[wordStart:], ':'); colon >= 0 {
		return s[:wordStart+colon+1]
	}
	return s
}

// Cut returns the start of s as valid UTF-8 of at most limit bytes. The result is a copy, so it does not keep a longer
// string in memory.
func Cut(s string, limit int) string {
	limit = max(limit, 0)
	s = strings.ToValidUTF8(s[:min(len(s), limit+utf8.UTFMax)], string(utf8.RuneError))
	if len(s) > limit {
		for !utf8.RuneStart(s[limit]) {
			limit--
		}
		s = s[:limit]
	}
	return strings.Clone(s)
}

// Printable returns s as one line that is safe in a terminal, a header or a log. Control characters,
// line separators and the marks that reorder text are written as Go escapes.
func Printable(s string) string {
	s = strings.ToValidUTF8(s, string(utf8.RuneError))
	if !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if needsEscape(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func needsEscape(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// MaxName is the length of the longest name, in characters.
const MaxName = 128

// ValidName reports whether name can stand in a path: it has 1 to MaxName printable characters, and no "/".
func ValidName(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= MaxName && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) })
}
