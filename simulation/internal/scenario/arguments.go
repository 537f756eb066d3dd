package scenario

import (
	"math"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
	"github.com/nodehealth/nodehealth/messages"
)

// argument ties a key of a step to a field of [Step], for reading and for writing.
type argument struct {
	key      string
	optional bool
	read     func(yamlfile.Value, *Step)
	value    func(*Step) any
	parents  []string // of a target: where in the report it is
}

func required[T any](key string, field func(*Step) *T, read func(yamlfile.Value) T) argument {
	return argument{
		key:   key,
		read:  func(v yamlfile.Value, step *Step) { *field(step) = read(v) },
		value: func(step *Step) any { return *field(step) },
	}
}

func optional[T any](key string, field func(*Step) *T, read func(yamlfile.Value) T) argument {
	a := required(key, field, read)
	a.optional = true
	return a
}

// target names a component below one of these parents or, with none, gives a component's whole path.
func target(parents ...string) argument {
	a := required("target", func(s *Step) *string { return &s.Target }, yamlfile.Value.Text)
	a.parents = parents
	return a
}

func result(valid ...Result) argument {
	return required("result", func(s *Step) *Result { return &s.Result }, oneOf("result", valid...))
}

func partition(highest int) argument {
	return optional("partition", func(s *Step) **int { return &s.Partition }, func(v yamlfile.Value) *int { return new(whole(0, highest)(v)) })
}

var (
	store        = target(messages.PathStores, messages.PathSecondaryStores)
	group        = target(messages.PathOwnership)
	topic        = target(messages.PathTopics)
	subscription = target(messages.PathSubscriptions)
	actor        = target(messages.PathActors)
	condition    = target(messages.PathConditions)
	supervisor   = target(messages.PathSupervisors)
	component    = target()

	nodeState   = required("state", func(s *Step) *messages.State { return &s.State }, readState)
	topicState  = required("state", func(s *Step) *messages.TopicState { return &s.TopicState }, readTopicState)
	status      = required("status", func(s *Step) *messages.Status { return &s.Status }, readStatus)
	latency     = required("latency", func(s *Step) *time.Duration { return &s.Latency }, readTime)
	operation   = required("operation", func(s *Step) *string { return &s.Operation }, yamlfile.Value.Text)
	members     = required("members", func(s *Step) *[]string { return &s.Members }, readMembers)
	partitions  = required("partitions", func(s *Step) *Partitions { return &s.Partitions }, readPartitions)
	parkedCount = required("count", func(s *Step) *int { return &s.Count }, whole(0, math.MaxInt))
	pauseLength = required("for", func(s *Step) *time.Duration { return &s.For }, readTime)
	finding     = required("finding", func(s *Step) *messages.Finding { return &s.Finding }, readFinding)
	taskName    = required("task", func(s *Step) *string { return &s.Task }, readName)
	newOptions  = required("options", func(s *Step) *Overrides { return &s.Options }, readNewOptions)
	stepLength  = required("by", func(s *Step) *time.Duration { return &s.By }, yamlfile.Value.Duration)

	maintenanceLength = required("for", func(s *Step) *time.Duration { return &s.Maintenance.For }, readTime)
	unready           = optional("unready", func(s *Step) *bool { return &s.Maintenance.Unready }, yamlfile.Value.Bool)
	noRestart         = optional("noRestart", func(s *Step) *bool { return &s.Maintenance.NoRestart }, yamlfile.Value.Bool)

	leak                  = optional("leak", func(s *Step) *bool { return &s.Leak }, yamlfile.Value.Bool)
	produce               = optional("produce", func(s *Step) *float64 { return &s.Produce }, readRate)
	consume               = optional("consume", func(s *Step) *float64 { return &s.Consume }, readRate)
	commandCount          = optional("count", func(s *Step) *int { return &s.Count }, whole(1, MaxRepeats))
	commandContext        = optional("context", func(s *Step) *string { return &s.Context }, readName)
	part                  = optional("part", func(s *Step) *string { return &s.Part }, yamlfile.Value.Text)
	task                  = optional("task", func(s *Step) *string { return &s.Task }, yamlfile.Value.Text)
	phase                 = optional("phase", func(s *Step) *messages.Phase { return &s.Phase }, readPhase)
	times                 = optional("times", func(s *Step) *int { return &s.Times }, whole(1, MaxRepeats))
	callLatency           = optional("latency", func(s *Step) *time.Duration { return &s.Latency }, readTime)
	every                 = optional("every", func(s *Step) *time.Duration { return &s.Every }, readPeriod)
	whileReady            = optional("whileReady", func(s *Step) *bool { return &s.WhileReady }, yamlfile.Value.Bool)
	rate                  = optional("rate", func(s *Step) *float64 { return &s.Rate }, readRate)
	jobCount              = optional("count", func(s *Step) *int { return &s.Count }, whole(0, MaxRepeats))
	takes                 = optional("takes", func(s *Step) *time.Duration { return &s.Takes }, readTime)
	backOff               = optional("backOff", func(s *Step) *time.Duration { return &s.BackOff }, readPeriod)
	index                 = optional("index", func(s *Step) **int { return &s.Index }, func(v yamlfile.Value) *int { return new(whole(0, MaxComponents)(v)) })
	runtimePart           = optional("target", func(s *Step) *string { return &s.Target }, yamlfile.Value.Text)
	subscriptionPartition = partition(SubscriptionPartitions - 1)
	fatalPartition        = partition(math.MaxInt)
)

// readNewOptions checks each alone. Whether they go with those in force is for the runtime to say.
func readNewOptions(v yamlfile.Value) Overrides {
	base := actors.DefaultOptions()
	base.StallTimeout = math.MaxInt64 // above any reconcileTimeout
	return optionsfile.DecodeOverrides(v, base, optionsfile.Keys[actors.Options]())
}
