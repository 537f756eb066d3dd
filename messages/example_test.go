package messages_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/nodehealth/nodehealth/messages"
)

// A client decodes a node's report, and reads the details of the component that is in trouble.
func Example() {
	body := `{
		"node": "node-1", "ready": false, "live": true, "status": "DOWN", "reason": "lost_contact",
		"causes": ["stores/events"],
		"components": {"stores": {"status": "DOWN", "reason": "lost_contact", "components": {
			"events": {"kind": "store", "status": "DOWN", "reason": "lost_contact", "details": {"lastError": "connection refused"}}
		}}}
	}`
	var report messages.Report
	if err := json.Unmarshal([]byte(body), &report); err != nil {
		log.Fatal(err)
	}

	fmt.Println("ready:", report.Ready, "live:", report.Live)
	for _, path := range report.Causes {
		cause := report.Find(path)
		fmt.Println(path, cause.Status, cause.Reason)
		if store, isStore := cause.Details.(*messages.StoreDetails); isStore {
			fmt.Println("last error:", store.LastError)
		}
	}
	// Output:
	// ready: false live: true
	// stores/events DOWN lost_contact
	// last error: connection refused
}

func ExampleReport_All() {
	report := messages.Report{Components: messages.Components{
		{Name: "node", Verdict: messages.Verdict{Status: messages.Up}},
		{Name: "jobs", Verdict: messages.Verdict{Status: messages.Degraded}, Components: messages.Components{
			{Name: "export", Verdict: messages.Verdict{Status: messages.Degraded}},
		}},
	}}
	for path, component := range report.All() {
		fmt.Println(path, component.Status)
	}
	// Output:
	// node UP
	// jobs DEGRADED
	// jobs/export DEGRADED
}
