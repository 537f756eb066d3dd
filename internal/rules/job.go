package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// overrunPeriods is how many periods one run may take before the job is DEGRADED, even though the run moves.
const overrunPeriods = 3

// Job judges a piece of background work by its runs.
type Job struct {
	StallTimeout, Tick time.Duration
	Period             time.Duration // zero if the job has no period

	running      int
	runs, failed uint64
	lastFailed   bool
	lastSuccess  time.Time
	idle, still  moment
	began        moment // when the oldest open run began
}

// Began counts a run's start.
func (j *Job) Began() { j.running, j.idle = j.running+1, moment{} }

// Ended counts a run's end. A run that was cancelled has neither failed nor succeeded.
func (j *Job) Ended(now Stamp, failed, cancelled bool) {
	j.running, j.runs = j.running-1, j.runs+1
	switch {
	case failed:
		j.failed, j.lastFailed = j.failed+1, true
	case !cancelled:
		j.lastSuccess, j.lastFailed = now.Wall, false
	}
}

// Observe takes whether the node expects the job to run, when the oldest run began, and since when the stillest run has
// not moved. Both times are Never if no run is under way.
func (j *Job) Observe(now time.Duration, expected bool, began, stillSince time.Duration) {
	j.idle.keepWhile(expected && j.running == 0 && j.Period > 0, now)
	j.began = moment{at: began, set: began != Never && j.Period > 0}
	j.still = moment{at: stillSince, set: stillSince != Never}
}

// overrunAfter returns how long one run may take before the job is DEGRADED.
func (j *Job) overrunAfter() time.Duration {
	return max(times(j.Period, overrunPeriods), j.StallTimeout)
}

// overdueAfter returns how long the job may be idle. It leaves room for a schedule that is a little late.
func (j *Job) overdueAfter() time.Duration { return later(j.Period, max(j.Period/2, 2*j.Tick)) }

// UnscheduledFrom returns the time from which the job's scheduler counts as lost, or Never. The time may be in the
// future.
//
// A restart would not start a job that has never run. An outage may have cost the job a run, so the scheduler gets
// a whole period after the latest outage.
func (j *Job) UnscheduledFrom(latestOutage time.Duration) time.Duration {
	if !j.idle.set || j.runs == 0 {
		return Never
	}
	return later(max(j.idle.at, latestOutage), j.overdueAfter())
}

// Verdict judges the job, given whether the stall of a run holds, and whether the stall of its schedule does.
func (j *Job) Verdict(now time.Duration, stalled, unscheduled bool) messages.Verdict {
	switch {
	case unscheduled:
		return down(messages.ReasonRunOverdue, "It is meant to run every %s, and is no longer started.", lengthInWords(j.Period))
	case stalled:
		return down(messages.ReasonStuck, "A run is stuck.")
	case j.still.aged(now, j.StallTimeout/checkpoints):
		return degraded(messages.ReasonStuck, "A run is not moving.")
	case j.idle.aged(now, j.overdueAfter()):
		return degraded(messages.ReasonRunOverdue, "It is meant to run every %s, and the next run has not started.", lengthInWords(j.Period))
	case j.began.aged(now, j.overrunAfter()):
		return degraded(messages.ReasonRunOverdue, "It is meant to run every %s, and one run is taking several times as long.", lengthInWords(j.Period))
	case j.lastFailed:
		return degraded(messages.ReasonJobFailed, "Its latest run failed.")
	default:
		return up
	}
}

// Deadline returns when a run becomes stuck or too long, or when the next run is overdue.
func (j *Job) Deadline(now time.Duration) time.Duration {
	return min(j.still.due(now, j.StallTimeout/checkpoints), j.idle.due(now, j.overdueAfter()), j.began.due(now, j.overrunAfter()))
}

// Details describes the job. The caller adds the last error.
func (j *Job) Details() *messages.JobDetails {
	return &messages.JobDetails{Running: j.running, Runs: j.runs, Failed: j.failed, LastSuccess: j.lastSuccess, Period: seconds(j.Period)}
}
