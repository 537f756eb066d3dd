package actors_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

type orderManager struct{}

func newManager() actor.Actor { return &orderManager{} }

func (*orderManager) Receive(actor.Context) {}

func ExampleNodeHealth_WatchSystem() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer health.Close()
	system := actor.NewActorSystem()
	_, err = health.WatchSystem(system)
	if err != nil {
		log.Fatal(err)
	}
	system.Root.Spawn(actor.PropsFromProducer(newManager))

	mux := http.NewServeMux()
	mux.Handle("/", probes.Handler(health))
	health.Start()
	health.SetState(messages.Running)

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/livez", nil))
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	report, err := health.Health(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, kind := range report.Find("actors").Components {
		fmt.Println(kind.Name, kind.Status)
	}
	fmt.Println("/livez", answer.Code)
	// Output:
	// actors_test.orderManager UP
	// system UP
	// /livez 200
}

func TestTheREADMEsFirstExampleIsTheOneAbove(t *testing.T) {
	_, shown, _ := strings.Cut(string(must(os.ReadFile("../README.md"))), "```go\n")
	shown, _, _ = strings.Cut(shown, "```")
	assert.Contains(t, shown, "WatchSystem")
	source := string(must(os.ReadFile("system_example_test.go")))
	for line := range strings.Lines(shown) {
		code, _, _ := strings.Cut(line, " // ")
		assert.Contains(t, source, "\t"+strings.TrimSpace(code))
	}
}
