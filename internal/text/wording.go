package text

import "strings"

// maxWords is how many words of a text count. A bound in bytes would cut texts with ids of different lengths at
// different words.
const maxWords = 64

// Wording is the same for texts that differ only in their numbers, their ids and what they quote.
type Wording struct {
	Hash  uint64
	Words int // the count of words, which is also the same for texts that differ only in a name
}

// WordingOf returns the wording of a text. It does not allocate, and its cost does not grow with the length of s.
func WordingOf(s string) Wording {
	const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
	w := Wording{Hash: fnvOffset}
	for s = s[:min(len(s), MaxEntry)]; s != "" && w.Words < maxWords; {
		var word string
		word, s = nextWord(s)
		if word == "" || isID(word) {
			continue
		}
		w.Words++
		for i := range len(word) {
			w.Hash = (w.Hash ^ uint64(word[i])) * fnvPrime
		}
		w.Hash = (w.Hash ^ ' ') * fnvPrime
	}
	return w
}

// nextWord cuts off all up to the next space. What stands in quotes is cut off as no word.
func nextWord(s string) (word, rest string) {
	if quote := s[0]; quote == '"' || quote == '\'' || quote == '`' {
		if length := strings.IndexByte(s[1:], quote); length >= 0 {
			return "", s[length+2:]
		}
	}
	for i := range len(s) {
		switch s[i] {
		case ' ', '\t', '\n', '\r', '=', ',', '(', ')', '[', ']':
			return s[:i], s[i+1:]
		case '"':
			if i > 0 {
				return s[:i], s[i:]
			}
		}
	}
	return s, ""
}

// isID takes for an id whatever has a digit, is an address or a path, or is hexadecimal or random by its looks.
func isID(word string) bool {
	word = strings.TrimRight(word, ".:;")
	hexadecimal, capitals := true, 0
	for i := range len(word) {
		c := word[i]
		if isDigit(c) || c == '@' || c == '/' {
			return true
		}
		hexadecimal = hexadecimal && 'a' <= c|0x20 && c|0x20 <= 'f'
		if isUpper(c) {
			capitals++
		}
	}
	mixed := capitals*4 > len(word) && strings.ContainsAny(word, "abcdefghijklmnopqrstuvwxyz")
	return hexadecimal && len(word) >= 6 || mixed && len(word) >= 12
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isUpper(c) || isLower(c) }
