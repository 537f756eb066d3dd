package probes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"sync"

	"go.opentelemetry.io/otel/propagation"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/ask"
)

// reports keeps the answers made from the latest report. The runtime hands out the same report for up
// to a tick while no status changes, so a flood of requests costs one poll and one encoding.
type reports struct {
	health *actors.NodeHealth

	mu     sync.Mutex // guards latest
	latest *snapshot
}

type snapshot struct {
	report  *messages.Report
	answers sync.Map // from a view to a func() answer

	mu        sync.Mutex // guards addresses
	addresses []string   // for which the report is encoded
}

// view names one way of showing a report. The path is a component's path or one of a few addresses, which bounds
// the number of views.
type view struct{ route, path string }

func (c *reports) recent(r *http.Request) (*snapshot, error) {
	report, err := ask.Report(ask.InCallersTrace(r.Context(), propagation.HeaderCarrier(r.Header)), c.health)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || c.latest.report != report {
		c.latest = &snapshot{report: report}
	}
	return c.latest, nil
}

// answer builds a view once, however many requests ask for the view at the same time.
func (s *snapshot) answer(v view, build func() answer) answer {
	once, ok := s.answers.Load(v)
	if !ok {
		once, _ = s.answers.LoadOrStore(v, sync.OnceValue(build))
	}
	return once.(func() answer)()
}

// about builds the view of the component at the view's path, once. The empty path is the root's.
func (s *snapshot) about(v view, build func(*messages.Component) answer) answer {
	component := s.report.Find(v.path)
	if v.path == "" {
		component = &messages.Component{Verdict: s.report.Verdict, Components: s.report.Components}
	}
	if component == nil {
		return noSuchComponent
	}
	return s.answer(v, func() answer { return build(component) })
}

// encodeReport gives the same bytes as json.Marshal. It encodes the components apart, because json.Marshal would
// scan their JSON again, which takes several times as long as writing it.
func encodeReport(report *messages.Report) answer {
	const key = `,"components":` // it cannot stand inside a JSON string, where its quotes would be escaped
	bare := *report
	bare.Components = nil
	frame, frameErr := json.Marshal(&bare)
	components, componentsErr := report.Components.MarshalJSON()
	if err := cmp.Or(frameErr, componentsErr); err != nil {
		return unwritable(err)
	}
	head, tail, _ := bytes.Cut(frame, []byte(key+"{}"))
	return answer{code: http.StatusOK, body: [][]byte{head, []byte(key), components, tail, newline}}
}
