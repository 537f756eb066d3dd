package scenario

import (
	"math"
	"time"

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
func writeKeys[S any](m *mapping, s *S, keys []key[S]) {
	for _, k := range keys {
		if k.required {
			m.set(k.name, k.value(s))
		} else {
			m.setUnlessZero(k.name, k.value(s))
		}
	}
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
