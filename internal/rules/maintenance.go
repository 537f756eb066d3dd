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

// Maintenance is an operator's request. Package actors documents the fields, and converts its own type to this type.
type Maintenance struct {
	For       time.Duration
	Reason    string
	Unready   bool
	NoRestart bool
}

// Validate returns an error that lists everything that is wrong with the request, or nil.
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

// maintenance is the maintenance that is in force. There is none if shown is nil.
type maintenance struct {
	shown *messages.Maintenance // replaced, never changed in place
	until time.Duration
}

// BeginMaintenance starts a maintenance, in place of any that is in force. The caller has validated m.
func (p *Policy) BeginMaintenance(now Stamp, m Maintenance) {
	p.maintenance = maintenance{until: now.At + m.For, shown: &messages.Maintenance{
		Reason: m.Reason, Unready: m.Unready, NoRestart: m.NoRestart, Since: now.Wall, Until: now.Wall.Add(m.For),
	}}
}

// EndMaintenance ends the current maintenance early.
func (p *Policy) EndMaintenance() { p.maintenance = maintenance{} }

// follow ends the maintenance when its time is up. Until then it keeps the shown end true to the wall clock.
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
	what := "is out of the load balancer, and is not restarted for stuck work,"
	switch {
	case !m.NoRestart:
		what = "is out of the load balancer"
	case !m.Unready:
		what = "is not restarted for stuck work"
	}
	return fmt.Sprintf("The node %s until %s, for maintenance (%s).", what, timeInWords(m.Until), m.Reason)
}
