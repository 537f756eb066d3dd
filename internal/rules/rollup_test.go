package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/messages"
)

func TestEverySectionIsDescribed(t *testing.T) {
	names := map[string]bool{"": true}
	for section := SectionNode; section < Sections; section++ {
		assert.False(t, names[section.Info().Name], "section %d needs a row, and a name of its own", section)
		names[section.Info().Name] = true
	}
}

func TestTheRootIsDownOnlyWhenUnreadyOrNotLive(t *testing.T) {
	verdicts := [Sections]messages.Verdict{SectionNode: up, SectionLiveness: up}
	assert.Equal(t, Root{up, true, true}, RootOf(&verdicts, messages.Verdict{}))

	verdicts[SectionSecondaryStores] = down(messages.ReasonLostContact, "Gone.")
	assert.Equal(t, Root{degraded(messages.ReasonLostContact, "secondaryStores: Gone."), true, true}, RootOf(&verdicts, messages.Verdict{}))

	blocker := down(messages.ReasonJoining, "Not yet.")
	assert.Equal(t, Root{blocker, false, true}, RootOf(&verdicts, blocker))

	verdicts[SectionLiveness] = down(messages.ReasonStalled, "Stuck.")
	assert.Equal(t, Root{verdicts[SectionLiveness], false, false}, RootOf(&verdicts, blocker))
}
