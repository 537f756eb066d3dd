package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/nodehealth/nodehealth/actors"
)

// alarmsTimeout bounds a reading of the alarms outside a probe.
const alarmsTimeout = 5 * time.Second

// readAlarms lists the alarms that a cluster has raised, each written as "NOSPACE on member 8e9e05c52164694d".
func readAlarms(ctx context.Context, conn *grpc.ClientConn) (raised []string, _ error) {
	maintenance := etcdserverpb.NewMaintenanceClient(conn)
	// Listing the alarms costs the cluster a write, so the member's status is asked first. Some versions give the
	// status only to root.
	status, err := maintenance.Status(ctx, &etcdserverpb.StatusRequest{})
	if err == nil && len(status.GetErrors()) == 0 {
		return nil, nil
	}
	listed, err := maintenance.Alarm(ctx, &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_GET})
	for _, alarm := range listed.GetAlarms() {
		raised = append(raised, fmt.Sprintf("%s on member %x", alarm.GetAlarm(), alarm.GetMemberID()))
	}
	slices.Sort(raised)
	return raised, err
}

func alarmError(raised []string) error {
	if len(raised) == 0 {
		return nil
	}
	return fmt.Errorf("etcd has raised the alarm %s", strings.Join(raised, ", "))
}

// watchAlarms reads the alarms while calls succeed, until the client closes. The runtime does not probe a store whose
// calls succeed, and reads and keep-alives still succeed under NOSPACE.
func watchAlarms(client *clientv3.Client, calls *interceptor, h *actors.NodeHealth) {
	var before []string
	for {
		select {
		case <-client.Ctx().Done():
			return
		case <-time.After(max(h.Options().SampleInterval, 100*time.Millisecond)):
		}
		succeeded := calls.succeeded.Swap(false)
		if !succeeded && len(before) == 0 {
			continue
		}
		ctx, cancel := context.WithTimeout(client.Ctx(), alarmsTimeout)
		raised, err := readAlarms(ctx, client.ActiveConnection())
		cancel()
		if err == nil && len(raised)+len(before) > 0 { // once the alarms are gone, one success clears the failures
			calls.store.Operation("alarms").Record(alarmError(raised))
			before = raised
		}
	}
}
