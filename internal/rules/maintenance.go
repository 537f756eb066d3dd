package rules

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// The bounds of a maintenance.
const (
	MaxMaintenance       = 24 * time.Hour
	MaxMaintenanceReason = 256 // bytes
)

// Maintenance is what an operator asks for. Package actors documents it, and converts its own type to this one.
type Maintenance struct {
	For       time.Duration
	Reason    string
	Unready   bool
	NoRestart bool
}

// Validate refuses all that is wrong with it together.
func (m Maintenance) Validate() error {
	var problems []error
	if m.For <= 0 || m.For > MaxMaintenance {
		problems = append(problems, fmt.Errorf("a maintenance must last more than 0s and at most %s, and this is for %s", MaxMaintenance, m.For))
	}
	if strings.TrimSpace(m.Reason) == "" {
		problems = append(problems, errors.New("a maintenance needs a reason"))
	}
	if len(m.Reason) > MaxMaintenanceReason {
		problems = append(problems, fmt.Errorf("the reason has %d bytes, and the limit is %d", len(m.Reason), MaxMaintenanceReason))
	}
	if !m.Unready && !m.NoRestart {
		problems = append(problems, errors.New("a maintenance must make the node unready, put off its restarts, or both"))
	}
	return errors.Join(problems...)
}

// maintenance is the one in force, if shown is set.
type maintenance struct {
	shown *messages.Maintenance // replaced, never changed in place
	until time.Duration
}

// BeginMaintenance takes a valid one, in place of any other.
func (p *Policy) BeginMaintenance(now Stamp, m Maintenance) {
	p.maintenance = maintenance{until: now.At + m.For, shown: &messages.Maintenance{
		Reason: m.Reason, Unready: m.Unready, NoRestart: m.NoRestart, Since: now.Wall, Until: now.Wall.Add(m.For),
	}}
}

// EndMaintenance ends it before its time.
func (p *Policy) EndMaintenance() { p.maintenance = maintenance{} }

func (m *maintenance) follow(now Stamp) (shown *messages.Maintenance, deadline time.Duration) {
	if m.shown == nil || now.At >= m.until {
		*m = maintenance{}
		return nil, Never
	}
	if until := now.wallAt(m.until, m.shown.Until); !until.Equal(m.shown.Until) {
		m.shown = new(*m.shown)
		m.shown.Until = until
	}
	return m.shown, m.until
}

func explainMaintenance(m *messages.Maintenance) string {
	what := "is out of the balancer, and its restarts are put off,"
	switch {
	case !m.NoRestart:
		what = "is out of the balancer"
	case !m.Unready:
		what = "has its restarts put off"
	}
	return fmt.Sprintf("The node %s until %s, for maintenance (%s).", what, timeInWords(m.Until), m.Reason)
}
