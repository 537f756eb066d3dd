package scenario

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// key ties a key of a YAML map to a field of the struct S. The reader and the writer both go by it.
type key[S any] struct {
	name     string
	required bool
	read     func(yamlfile.Value, *S)
	value    func(*S) any
}

func required[S, T any](name string, read func(yamlfile.Value) T, field func(*S) *T) key[S] {
	return key[S]{name, true, func(v yamlfile.Value, s *S) { *field(s) = read(v) }, func(s *S) any { return *field(s) }}
}

func optional[S, T any](name string, read func(yamlfile.Value) T, field func(*S) *T) key[S] {
	return required(name, read, field).optional()
}

func (k key[S]) optional() key[S] {
	k.required = false
	return k
}

// readKeys reads a map into s. The map may have these keys, and those of the other readers.
func readKeys[S any](v yamlfile.Value, s *S, keys []key[S], others yamlfile.Readers, needed ...string) {
	for _, k := range keys {
		others[k.name] = func(v yamlfile.Value) { k.read(v, s) }
		if k.required {
			needed = append(needed, k.name)
		}
	}
	v.Read(others, needed...)
}

// writeKeys leaves out each optional key whose value is zero.
func writeKeys[S any](s *S, keys []key[S]) (m mapping) {
	for _, k := range keys {
		if value := k.value(s); k.required || !reflect.ValueOf(value).IsZero() {
			m.set(k.name, value)
		}
	}
	return m
}

// nodeKeys are the keys of a node, except those that declare or name its components.
var nodeKeys = []key[Node]{
	optional("id", readName, func(n *Node) *string { return &n.ID }),
	optional("state", readState, func(n *Node) *messages.State { return &n.State }),
	optional("standby", readBool, func(n *Node) *bool { return &n.Standby }),
}

// stepKeys are the keys that any step can have, except "expect", which depends on the node.
var stepKeys = []key[Step]{
	required("at", readTime, func(s *Step) *time.Duration { return &s.At }),
	optional("until", readTime, func(s *Step) *time.Duration { return &s.Until }),
	optional("do", readAction, func(s *Step) *Action { return &s.Do }),
}

// The attributes of a component.
var (
	isCritical         = optional("critical", readBool, func(c *Component) *bool { return &c.Critical })
	isNotCritical      = optional("notCritical", readBool, func(c *Component) *bool { return &c.NotCritical })
	isRequired         = optional("required", readBool, func(c *Component) *bool { return &c.Required })
	isChecked          = optional("checked", readBool, func(c *Component) *bool { return &c.Checked })
	jobPeriod          = optional("every", readPeriod, func(c *Component) *time.Duration { return &c.Every })
	actorCount         = optional("count", whole(1, MaxComponents), func(c *Component) *int { return &c.Count })
	isOnDispatcher     = optional("onDispatcher", readBool, func(c *Component) *bool { return &c.OnDispatcher })
	requiredOperations = optional("required", listOf(readName), func(c *Component) *[]string { return &c.RequiredOperations })
	blockingOperations = optional("blocking", listOf(readName), func(c *Component) *[]string { return &c.BlockingOperations })
	explains           = optional("explains", readBool, func(c *Component) *bool { return &c.Explains })
	isDependency       = optional("dependency", readBool, func(c *Component) *bool { return &c.Dependency })
	hasNoProbe         = optional("noProbe", readBool, func(c *Component) *bool { return &c.NoProbe })
	partitionCount     = optional("partitions", whole(1, MaxPartitions), func(c *Component) *int { return &c.Partitions })
	members            = optional("members", readMembers, func(c *Component) *[]string { return &c.Members })
	leaseStore         = optional("leases", readName, func(c *Component) *string { return &c.Leases })
	workers            = optional("workers", whole(1, MaxWorkers), func(c *Component) *int { return &c.Workers })
	queueLimit         = optional("limit", whole(1, MaxTicks), func(c *Component) *int { return &c.Limit })
	sheds              = optional("sheds", readBool, func(c *Component) *bool { return &c.Sheds })
	reportsProgress    = optional("reportsProgress", readBool, func(c *Component) *bool { return &c.ReportsProgress })
)

// The arguments of a step.
var (
	target      = required("target", readText, func(s *Step) *string { return &s.Target })
	nodeState   = required("state", readState, func(s *Step) *messages.State { return &s.State })
	topicState  = required("state", readTopicState, func(s *Step) *messages.TopicState { return &s.TopicState })
	status      = required("status", readStatus, func(s *Step) *messages.Status { return &s.Status })
	latency     = required("latency", readTime, func(s *Step) *time.Duration { return &s.Latency })
	operation   = required("operation", readText, func(s *Step) *string { return &s.Operation })
	route       = required("route", readText, func(s *Step) *string { return &s.Route })
	newMembers  = required("members", readMembers, func(s *Step) *[]string { return &s.Members })
	owned       = required("partitions", readPartitions, func(s *Step) *Partitions { return &s.Partitions })
	parkedCount = required("count", whole(0, math.MaxInt), func(s *Step) *int { return &s.Count })
	pauseLength = required("for", readTime, func(s *Step) *time.Duration { return &s.For })
	finding     = required("finding", readFinding, func(s *Step) *messages.Finding { return &s.Finding })
	task        = required("task", readName, func(s *Step) *string { return &s.Task })
	newOptions  = required("options", readNewOptions, func(s *Step) *Overrides { return &s.Options })
	stepLength  = required("by", yamlfile.Value.Duration, func(s *Step) *time.Duration { return &s.By })

	maintenanceLength = required("for", readTime, func(s *Step) *time.Duration { return &s.Maintenance.For })
	unready           = optional("unready", readBool, func(s *Step) *bool { return &s.Maintenance.Unready })
	noRestart         = optional("noRestart", readBool, func(s *Step) *bool { return &s.Maintenance.NoRestart })

	leak         = optional("leak", readBool, func(s *Step) *bool { return &s.Leak })
	produce      = optional("produce", readRate, func(s *Step) *float64 { return &s.Produce })
	consume      = optional("consume", readRate, func(s *Step) *float64 { return &s.Consume })
	count        = optional("count", whole(1, MaxRepeats), func(s *Step) *int { return &s.Count })
	commandGroup = optional("context", readName, func(s *Step) *string { return &s.CommandGroup })
	part         = optional("part", readText, func(s *Step) *string { return &s.Part })
	fatalTask    = optional("task", readText, func(s *Step) *string { return &s.Task })
	phase        = optional("phase", readPhase, func(s *Step) *messages.Phase { return &s.Phase })
	times        = optional("times", whole(1, MaxRepeats), func(s *Step) *int { return &s.Times })
	every        = optional("every", readPeriod, func(s *Step) *time.Duration { return &s.Every })
	whileReady   = optional("whileReady", readBool, func(s *Step) *bool { return &s.WhileReady })
	rate         = optional("rate", readRate, func(s *Step) *float64 { return &s.Rate })
	jobCount     = optional("count", whole(0, MaxRepeats), func(s *Step) *int { return &s.Count })
	takes        = optional("takes", readTime, func(s *Step) *time.Duration { return &s.Takes })
	backOff      = optional("backOff", readPeriod, func(s *Step) *time.Duration { return &s.BackOff })
	index        = optional("index", pointerTo(whole(0, MaxComponents)), func(s *Step) **int { return &s.Index })
	via          = optional("via", listOf(readText), func(s *Step) *[]string { return &s.Via })
	timeout      = optional("timeout", readPeriod, func(s *Step) *time.Duration { return &s.Timeout })
	logPartition = partition(SubscriptionPartitions - 1)

	callResults = []Result{ResultOK, ResultFail, ResultConflict, ResultCancelled, ResultTimeout, ResultDeadConnection, ResultDoubtful, ResultNeedsRestart}
	runResult   = result(ResultOK, ResultStreamError, ResultError, ResultOperatorError, ResultHang)
	taskResult  = result(ResultOK, ResultFailed, ResultCancelled)
	ending      = result(ResultOK, ResultFail, ResultCancelled, ResultNeedsRestart).optional()

	waitPlace     = place(OnLock, OnChannel, Sleeping, Spinning, OnReply, OnConnection, OnNetwork, OnDisk, InCall, Retrying, Redialling)
	storeWaits    = place(OnLock, OnChannel, Sleeping, OnNetwork, OnDisk) // where a store's probe, or a call to the store, really waits
	waitStore     = optional("store", readText, func(s *Step) *string { return &s.Wait.Store })
	waitOperation = optional("operation", readName, func(s *Step) *string { return &s.Wait.Operation })
	waitOutcome   = optional("outcome", readOutcome, func(s *Step) *Result { return &s.Wait.Outcome })
	waitLatency   = optional("latency", readPeriod, func(s *Step) *time.Duration { return &s.Wait.Latency })
	waitEvery     = optional("every", readPeriod, func(s *Step) *time.Duration { return &s.Wait.Every })
	waitUpTo      = optional("upTo", readPeriod, func(s *Step) *time.Duration { return &s.Wait.UpTo })
	reports       = optional("reports", readPeriod, func(s *Step) *time.Duration { return &s.Wait.Reports })
)

func result(valid ...Result) key[Step] {
	return required("result", oneOf("result", valid...), func(s *Step) *Result { return &s.Result })
}

func place(valid ...Place) key[Step] {
	return optional("waits", oneOf("wait", valid...), func(s *Step) *Place { return &s.Wait.Place })
}

func partition(highest int) key[Step] {
	return optional("partition", pointerTo(whole(0, highest)), func(s *Step) **int { return &s.Partition })
}

// expectKeys are the keys of an expectation, except "components", whose paths depend on the node.
var expectKeys = []key[Expect]{
	optional("ready", pointerTo(readBool), func(e *Expect) **bool { return &e.Ready }),
	optional("live", pointerTo(readBool), func(e *Expect) **bool { return &e.Live }),
	optional(statusKey, readStatus, func(e *Expect) *messages.Status { return &e.Status }),
	optional("stalls", pointerTo(listOf(readCode[messages.StallKind])), func(e *Expect) **[]messages.StallKind { return &e.Stalls }),
}

const shareWord = "share"

var (
	readText       = yamlfile.Value.Text
	readBool       = yamlfile.Value.Bool
	readTime       = lasting(0)
	readPeriod     = lasting(time.Millisecond) // for what repeats
	readOutcome    = oneOf("outcome", ResultFail, ResultOK, ResultDoubtful, ResultNeedsRestart)
	readStatus     = oneOf("status", messages.Up, messages.Degraded, messages.Down)
	readState      = oneOf("state", messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped)
	readTopicState = oneOf("state", messages.TopicJoining, messages.TopicReading, messages.TopicRebalancing, messages.TopicStopped)
	readFinding    = oneOf("finding", messages.FindingOutside, messages.FindingInside, messages.FindingUnknown)
	readPhase      = oneOf("phase", messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate)
)

func oneOf[T ~string](what string, valid ...T) func(yamlfile.Value) T {
	return func(v yamlfile.Value) T { return yamlfile.Word(v, what, valid...) }
}

func listOf[T any](read func(yamlfile.Value) T) func(yamlfile.Value) []T {
	return func(v yamlfile.Value) []T { return yamlfile.List(v, read) }
}

func pointerTo[T any](read func(yamlfile.Value) T) func(yamlfile.Value) *T {
	return func(v yamlfile.Value) *T { return new(read(v)) }
}

// readCode reads a word of an open set, such as a reason. A word that the runtime never gives makes the
// expectation fail, and is no mistake in the file.
func readCode[T ~string](v yamlfile.Value) T {
	return T(strings.ToLower(strings.TrimSpace(v.Text())))
}

func whole(lowest, highest int) func(yamlfile.Value) int {
	return func(v yamlfile.Value) int {
		n := v.Int()
		if n < lowest {
			v.Refuse(fmt.Sprint("at least ", lowest))
		} else if n > highest {
			v.Refuse(fmt.Sprint("within the limit of ", highest))
		}
		return n
	}
}

func readRate(v yamlfile.Value) float64 {
	rate := v.Float()
	if rate < 0 || rate > MaxRate || math.IsNaN(rate) {
		v.Refuse(fmt.Sprint("from 0 to the limit of ", MaxRate))
	}
	return rate
}

func lasting(shortest time.Duration) func(yamlfile.Value) time.Duration {
	return func(v yamlfile.Value) time.Duration {
		d := v.Duration()
		if d < shortest || d > MaxTime {
			v.Refuse(fmt.Sprintf("from %s to the limit of %s", shortest, Format(MaxTime)))
		}
		return d
	}
}

func readName(v yamlfile.Value) string {
	if !text.ValidName(v.Text()) {
		v.Refuse(fmt.Sprintf("a name of 1 to %d printable characters with no /", text.MaxName))
	}
	return v.Text()
}

func readMembers(v yamlfile.Value) []string {
	names := yamlfile.List(v, readName)
	if len(names) > MaxMembers {
		v.Fail("%d members pass the limit of %d", len(names), MaxMembers)
	}
	return names
}

func readPartitions(v yamlfile.Value) Partitions {
	if v.IsScalar() {
		if readCode[string](v) != shareWord {
			v.Refuse(`a list or "share"`)
		}
		return Partitions{Share: true}
	}
	return Partitions{List: yamlfile.List(v, whole(0, MaxPartitions))}
}

// readNewOptions checks each option by itself. Only the runtime can say whether they fit the options in force.
func readNewOptions(v yamlfile.Value) Overrides {
	base := actors.DefaultOptions()
	base.StallTimeout = math.MaxInt64 // above any reconcileTimeout
	return optionsfile.DecodeOverrides(v, base)
}

func readSeed(v yamlfile.Value) uint64 {
	seed, err := strconv.ParseUint(v.Text(), 10, 64)
	if err != nil {
		v.Refuse("a whole number that is not negative")
	}
	return seed
}
