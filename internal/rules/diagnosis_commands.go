package rules

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/nodehealth/nodehealth/messages"
)

// The runtime does not know the address at which it is served, and a command without one could not be pasted. So a
// next step has one of these phrases, which reads well in a log, and [WithCommands] turns the phrase into a command.
const (
	errorsPhrase      = "on the status page, under "
	maintenancePhrase = "through the node's maintenance route"
)

var commandPhrase = regexp.MustCompile(errorsPhrase + `("(?:[^"\\]|\\.)*")|` + maintenancePhrase)

// WithCommands returns the next step of a diagnosis with the commands that ask the node at an address.
func WithCommands(d messages.Diagnosis, address string) string {
	return commandPhrase.ReplaceAllStringFunc(d.NextStep, func(phrase string) string {
		words := []string{"maintenance", address, "--end"}
		if path, err := strconv.Unquote(strings.TrimPrefix(phrase, errorsPhrase)); err == nil {
			words = []string{"errors", address, path}
		}
		if line, ok := command(words...); ok {
			return "with " + line
		}
		return phrase
	})
}

// stacks says where the stacks are once the node has been restarted.
func (c *diagnosed) stacks() string {
	if record := c.report.PostMortem; record != nil && record.Problem == "" {
		if line, ok := command("postmortem", record.Folder); ok {
			return "After a restart, " + line + " shows the stacks."
		}
	}
	if len(c.evidence.Stacks) > 0 {
		return "The stacks are in the node's report, and a restart loses them."
	}
	return ""
}

var safeInAShell = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// command writes a command line for a POSIX shell, in backticks. It fails if a word cannot stand between backticks.
func command(words ...string) (line string, ok bool) {
	line = "`nodehealth"
	for _, word := range words {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) }) {
			return "", false
		}
		if !safeInAShell.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line + "`", true
}
