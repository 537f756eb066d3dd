package probes

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

func (d *diagnostics) allSupervisorErrors(recent *snapshot) answer {
	return encode(http.StatusOK, wire.AllSupervisorErrors{SupervisorErrors: mapped(recent.supervisors(), d.errorsOfSupervisor)})
}

// errorsOfSupervisor returns no errors if the supervisor has been removed since the report.
func (d *diagnostics) errorsOfSupervisor(supervisor messages.Component) wire.SupervisorErrors {
	history, _ := d.health.ErrorsOf(supervisorPath(supervisor.Name))
	return wire.SupervisorErrors{SupervisorID: supervisor.Name, Errors: mapped(history.Errors, supervisorError)}
}

// supervisorErrors lists each error. With byKind it lists the latest kinds of error instead, each with its latest times.
func (d *diagnostics) supervisorErrors(id string, byKind bool, maxKinds, maxTimes int) answer {
	history, ok := d.health.ErrorsOf(supervisorPath(id))
	if !ok {
		return noSuchSupervisor(id)
	}
	if !byKind {
		return encode(http.StatusOK, wire.SupervisorErrors{SupervisorID: id, Errors: mapped(history.Errors, supervisorError)})
	}
	kinds := mapped(lastOf(history.Kinds, maxKinds), func(kind messages.ErrorKind) wire.SupervisorErrorKind { return supervisorErrorKind(kind, maxTimes) })
	return encode(http.StatusOK, wire.SupervisorErrorKinds{SupervisorID: id, Kinds: kinds})
}

func (d *diagnostics) supervisorLogs(id string, level slog.Level, since time.Time) answer {
	records, ok := d.health.SupervisorLogs(id)
	if !ok {
		return noSuchSupervisor(id)
	}
	kept := []messages.LogRecord{}
	for _, record := range records {
		if record.Level >= level && !record.At.Before(since) {
			record.At = record.At.UTC()
			kept = append(kept, record)
		}
	}
	return encode(http.StatusOK, wire.SupervisorLogs{SupervisorID: id, Logs: kept})
}

func supervisorPath(id string) string { return messages.PathSupervisors + "/" + id }

func supervisorError(entry messages.ErrorEntry) wire.SupervisorError {
	return wire.SupervisorError{
		Timestamp:         entry.At.UTC(),
		ErrorMessage:      entry.Message,
		ErrorType:         entry.Type,
		SupervisorState:   messages.SupervisorState(entry.State),
		Phase:             entry.Operation,
		InitialConnection: entry.InitialConnection,
		NeedsOperator:     entry.NeedsOperator,
		Ongoing:           entry.Ongoing,
		ClearedAt:         entry.ClearedAt.UTC(),
		EarlierRun:        entry.EarlierRun,
	}
}

func supervisorErrorKind(kind messages.ErrorKind, times int) wire.SupervisorErrorKind {
	return wire.SupervisorErrorKind{
		ErrorType:     kind.Type,
		Phase:         kind.Operation,
		Count:         kind.Count,
		Timestamps:    mapped(lastOf(kind.Times, times), time.Time.UTC),
		ErrorMessage:  kind.Message,
		NeedsOperator: kind.NeedsOperator,
		Ongoing:       kind.Ongoing,
		ClearedAt:     kind.ClearedAt.UTC(),
	}
}

func lastOf[T any](list []T, count int) []T { return list[max(0, len(list)-count):] }
