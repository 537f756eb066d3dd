package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// needsRestart notes an error that the host has marked so. The caller holds the cell's mutex, and wakes it.
func (c *cell) needsRestart(now time.Duration, operation string) {
	if c.removed.Load() {
		return
	}
	c.restart.Failed(now, operation)
	if c.restartStall == nil { // few cells ever need one
		c.restartStall = &stall{cell: c, kind: messages.StallRestart, source: c.path}
		c.addStall(c.restartStall)
	}
}

// noteOutcome tells the restart rule how an operation has ended. The caller does not hold the cell's mutex.
func (c *cell) noteOutcome(operation string, err error) {
	if marked := needsRestart(err); marked {
		c.update(func(now rules.Stamp) { c.needsRestart(now.At, operation) })
	} else if err == nil {
		c.locked(func(rules.Stamp) { c.restart.SucceededAt(operation) }) // its stall has the cell woken at each tick
	}
}

func (c *cell) showRestart(now time.Duration) (deadline time.Duration) {
	life := c.health.life()
	shown := stallShown{epoch: life.epoch(), StallReport: rules.StallReport{Kind: messages.StallRestart, Source: c.path, Timeout: c.restart.After}}
	if deadline = rules.Never; life.armed() {
		shown.StallReading, deadline = c.restart.Reading(now, c.health.clockStart(0))
	}
	c.restartStall.publish(shown)
	return deadline
}
