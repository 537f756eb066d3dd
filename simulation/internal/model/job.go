package model

import (
	"context"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// job has one run at a time.
type job struct {
	host   *Host
	path   string
	handle *actors.Job
	run    *piece // or nil
	result scenario.Result
}

func (h *Host) addJob(name string) (remove func(), err error) {
	spec, err := declared(h.node.Jobs, name, func(j scenario.Job) string { return j.Name })
	if err != nil {
		return nil, err
	}
	options, err := h.wiring(spec.Wiring)
	if err != nil {
		return nil, err
	}
	if spec.Every > 0 {
		options = append(options, actors.Every(spec.Every))
	}
	if spec.NotCritical {
		options = append(options, actors.NotCritical())
	}
	j := &job{host: h, path: messages.PathJobs + "/" + name}
	j.handle, err = h.Health.AddJob(name, options...)
	if err != nil {
		return nil, err
	}
	if removed := h.jobs[name]; removed != nil {
		removed.run.release()
	}
	h.jobs[name] = j
	return j.handle.Remove, nil
}

func (j *job) do(step scenario.Step) error {
	if j.run == nil {
		j.begin()
	}
	j.run.change(step.Wait)
	if step.Do == scenario.JobEnd {
		j.run.release()
		j.run, j.result = nil, step.Result
	}
	return nil
}

func (j *job) begin() {
	run := j.host.newPiece(j.path, WorkName(j.path), j.handle.Progress)
	j.run = run
	j.host.World.Go(func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		_ = j.handle.Do(ctx, func(context.Context) error { // the error is the one that was asked for
			run.hold()
			if j.result == scenario.ResultCancelled {
				cancel()
			}
			return callErrors[j.result]
		})
	})
}
