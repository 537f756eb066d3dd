package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/job"
)

// Job is a piece of background work, such as a nightly export. It is UP while it is idle, and DEGRADED while its
// latest run has failed. It is never part of readiness.
type Job struct{ handle[*job.Job] }

// AddJob adds a job. A run that is deadlocked fails liveness. A run may take any length of time, as long as it
// computes, gets through its waits or makes store calls that succeed.
//
// The options are [Every], [NotCritical], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddJob(name string, options ...ComponentOption) (*Job, error) {
	return add[Job](h.wire(job.Kind, name, options), job.New)
}

// Do calls run once, on the caller's goroutine, and returns its error. A panic is a failed run, and comes back as an
// error that names the line. If ctx is cancelled, [context.Canceled] is not a failure. Runs may overlap.
//
// In a loop, call Do for each pass and not for the whole loop. The wait between two passes is not part of a run.
func (j *Job) Do(ctx context.Context, run func(context.Context) error) error {
	if run == nil {
		return refuse(job.Kind, j.cell.Path(), component.ErrNilFunction)
	}
	return j.inner.Do(ctx, run)
}

// Progress reports that the job is making progress. The time for which its runs count as stuck starts again from zero.
func (j *Job) Progress() { j.inner.Progress() }

// Remove takes the job out of the node. It can still be run, unwatched.
func (j *Job) Remove() { j.remove() }
