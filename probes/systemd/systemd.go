// Package systemd tells systemd of a node's health, so that systemd restarts the node when a restart would help.
//
// Run [Notify] on a goroutine of its own for as long as the process lives, and give the unit these settings:
//
//	[Service]
//	Type=notify
//	WatchdogSec=30
//	Restart=on-failure
//
// Notify feeds the watchdog only while the node is live. An outage of a database makes the node unready but leaves it
// live, so systemd does not restart the node for an outage. "systemctl status" shows the verdicts and their causes.
// Outside systemd, Notify does nothing.
package systemd

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/nodehealth/nodehealth/actors"
)

// sendTimeout bounds the wait for room in the socket's queue.
const sendTimeout = time.Second

// Option is an argument of [Notify]. There are none yet, and the zero value does nothing.
type Option struct{ _ struct{} }

// Notify speaks to systemd until ctx ends, and then returns nil. Keep Notify running through a drain. It sends:
//
//	READY=1      when the node is first RUNNING, ready or not, so that an outage cannot fail the start
//	STATUS=...   the verdicts and their causes, when they change
//	STOPPING=1   when the node is STOPPING
//	WATCHDOG=1   every half of WATCHDOG_USEC, while the node is live
//
// Without NOTIFY_SOCKET it returns nil at once. It returns an error at once if the watchdog's variables
// are malformed or the socket cannot be reached. A later message that cannot be sent is tried again, because
// systemd would kill a healthy node that gave up.
func Notify(ctx context.Context, health *actors.NodeHealth, _ ...Option) error {
	n := &notifier{health: health, socket: os.Getenv("NOTIFY_SOCKET")}
	if n.socket == "" {
		return nil
	}
	watchdog, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		return fmt.Errorf("systemd's watchdog: %w", err)
	}
	conn, err := n.dial()
	if err != nil {
		return fmt.Errorf("systemd's NOTIFY_SOCKET: %w", err)
	}
	_ = conn.Close()

	// The watchdog has its own goroutine, so that it never waits for a report.
	var speakers sync.WaitGroup
	if watchdog > 0 {
		speakers.Go(func() { n.feedWatchdog(ctx, watchdog/2) })
	}
	n.announce(ctx)
	speakers.Wait()
	return nil
}

type notifier struct {
	health *actors.NodeHealth
	socket string
}

func (n *notifier) feedWatchdog(ctx context.Context, period time.Duration) {
	timer := time.NewTimer(0)
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		// After a missed message, only one period is left until systemd kills the node. So the next try comes soon.
		if n.health.Live() && n.send(daemon.SdNotifyWatchdog) {
			timer.Reset(period)
		} else {
			timer.Reset(period / 10)
		}
	}
}

func (n *notifier) dial() (net.Conn, error) { return net.Dial("unixgram", n.socket) }

// send does what daemon.SdNotify does, but with a deadline. It dials each time, because systemd may replace the socket.
func (n *notifier) send(message string) (sent bool) {
	conn, err := n.dial()
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetWriteDeadline(time.Now().Add(sendTimeout))
	_, err = conn.Write([]byte(message))
	return err == nil
}
