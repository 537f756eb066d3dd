package kafka

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// driverLog reads the driver's log, because only the log reports a refusal that the driver will retry. The host's
// logger still gets its lines. A test against kfake checks that the driver writes each line that is matched below.
type driverLog struct {
	host  kgo.Logger // may be nil
	watch *watch
}

func (driverLog) Level() kgo.LogLevel { return kgo.LogLevelDebug }

func (l driverLog) Log(level kgo.LogLevel, message string, keyvals ...any) {
	l.read(message, keyvals)
	if l.host != nil && l.host.Level() >= level {
		l.host.Log(level, message, keyvals...)
	}
}

func (l driverLog) read(message string, fields []any) {
	w := l.watch
	switch message {
	case "produced":
		eachRetriedBatch(field[string](fields, "to"), w.produce.retrying)
	case "produce partition load error, bumping error count on first stored batch":
		if !field[bool](fields, "will_fail") { // else its records are about to say so
			w.produce.retrying(place{topic: field[string](fields, "topic"), partition: field[int32](fields, "partition")}, field[error](fields, "err"))
		}
	case "new topic metadata wait failed, retrying wait":
		w.produce.retrying(place{topic: field[string](fields, "topic"), partition: anyPartition}, field[error](fields, "err"))
	case "produce request failed, triggering metadata update", "produce request failed with a retryable error, retrying without a metadata update":
		w.produce.retrying(place{broker: field[string](fields, "broker")}, errchain.Mark(field[error](fields, "err"), errUnreachable))
	case "fatal InitProducerID error, failing all buffered records":
		w.produce.id.refused(field[error](fields, "err"))
	case "fetch stripped partitions":
		eachStrippedPartition(field[string](fields, "why"), w.fetchRefused)
	case "retrying request":
		err := cmp.Or(field[error](fields, "request_error"), field[error](fields, "response_error"))
		switch field[string](fields, "request") {
		case "InitProducerID", "AddPartitionsToTxn":
			w.produce.retrying(place{}, err)
		case "OffsetCommit":
			w.commit.retrying(err)
		case "EndTxn", "AddOffsetsToTxn", "TxnOffsetCommit":
			w.transaction.retrying(err)
		}
	case "heartbeat complete":
		w.group.heartbeatEnded(field[error](fields, "err"))
	case "consumer group initial heartbeat hit retryable error, backing off and retrying":
		w.group.OnGroupManageError(field[error](fields, "err"))
	}
}

// field returns the zero value if the line has no such key.
func field[Value any](keyvals []any, key string) (value Value) {
	for i := 0; i+1 < len(keyvals); i += 2 {
		if name, _ := keyvals[i].(string); name == key {
			value, _ = keyvals[i+1].(Value)
		}
	}
	return value
}

// batchOutcome matches each partition in "orders[0{retrying@-1,1(NOT_ENOUGH_REPLICAS: ...)}, 1{7=>8}]".
var batchOutcome = regexp.MustCompile(`(?:([\w.-]+)\[)?(\d+)\{(?:(?:retrying|resetting)@-?\d+,\d+\(([A-Z_]+):|(move):)?`)

func eachRetriedBatch(produced string, retrying func(place, error)) {
	if !strings.Contains(produced, "{re") && !strings.Contains(produced, "{move") {
		return
	}
	var topic string
	for _, match := range batchOutcome.FindAllStringSubmatch(produced, -1) {
		topic = cmp.Or(match[1], topic)
		err := errorByName[match[3]]
		if match[4] != "" { // the broker named the new leader
			err = kerr.NotLeaderForPartition
		}
		if err != nil {
			retrying(partitionOf(topic, match[2]), err)
		}
	}
}

// These take apart "KAFKA_STORAGE_ERROR{invoices[0] orders[0 1]}".
var (
	strippedFor   = regexp.MustCompile(`([A-Z_]+)\{([^}]*)\}`)
	strippedTopic = regexp.MustCompile(`([\w.-]+)\[([\d ]+)\]`)
)

func eachStrippedPartition(why string, refused func(place, error)) {
	for _, reason := range strippedFor.FindAllStringSubmatch(why, -1) {
		err, known := errorByName[reason[1]]
		if !known {
			continue
		}
		for _, topic := range strippedTopic.FindAllStringSubmatch(reason[2], -1) {
			for partition := range strings.FieldsSeq(topic[2]) {
				refused(partitionOf(topic[1], partition), err)
			}
		}
	}
}

func partitionOf(topic, digits string) place {
	partition, _ := strconv.ParseInt(digits, 10, 32)
	return place{topic: topic, partition: int32(partition)}
}
