package page_test

import (
	"testing"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
)

func TestAnActorSystemOpensToItsDetails(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.AddFailingActors()
	p := show(t, n)
	p.sees("#causes", "actors/prices DEGRADED unanswered")
	for path, shown := range map[string]string{
		"actors/prices": "unanswered › pid pricer unanswered › message node.quote unanswered › failure share 100%",
		"actors/system": "dead letters › total 1",
	} {
		p.press(`[data-key="open:` + path + `"]`)
		p.sees(`.details[data-path="`+path+`"]`, shown)
	}
}
