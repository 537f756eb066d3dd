package messages

// Kind is the kind of a component. It says which rules judge the component, and which type its details have. Later
// releases may add kinds.
type Kind string

// The kinds of component.
const (
	KindNode         Kind = "node"
	KindStore        Kind = "store"
	KindLeaseGroup   Kind = "leaseGroup"
	KindTopic        Kind = "topic"
	KindSubscription Kind = "subscription"
	KindExecutor     Kind = "executor"
	KindLiveness     Kind = "liveness"
	KindSupervisor   Kind = "supervisor"
	KindActors       Kind = "actors"
	KindCondition    Kind = "condition"
	KindProcess      Kind = "process"
	KindRoutes       Kind = "routes"
	KindJob          Kind = "job"
	KindListener     Kind = "listener"
	KindLoop         Kind = "loop"
	KindPeers        Kind = "peers"
)

// Details is a pointer to the details of one kind of component, such as *[StoreDetails].
type Details interface {
	kind() Kind
}

func (*NodeDetails) kind() Kind         { return KindNode }
func (*StoreDetails) kind() Kind        { return KindStore }
func (*LeaseGroupDetails) kind() Kind   { return KindLeaseGroup }
func (*TopicDetails) kind() Kind        { return KindTopic }
func (*SubscriptionDetails) kind() Kind { return KindSubscription }
func (*ExecutorDetails) kind() Kind     { return KindExecutor }
func (*LivenessDetails) kind() Kind     { return KindLiveness }
func (*SupervisorDetails) kind() Kind   { return KindSupervisor }
func (*ActorsDetails) kind() Kind       { return KindActors }
func (*ConditionDetails) kind() Kind    { return KindCondition }
func (*ProcessDetails) kind() Kind      { return KindProcess }
func (*RoutesDetails) kind() Kind       { return KindRoutes }
func (*JobDetails) kind() Kind          { return KindJob }
func (*ListenerDetails) kind() Kind     { return KindListener }
func (*LoopDetails) kind() Kind         { return KindLoop }
func (*PeersDetails) kind() Kind        { return KindPeers }

func emptyDetails(kind Kind) Details {
	for _, details := range []Details{
		&NodeDetails{}, &StoreDetails{}, &LeaseGroupDetails{}, &TopicDetails{}, &SubscriptionDetails{},
		&ExecutorDetails{}, &LivenessDetails{}, &SupervisorDetails{}, &ActorsDetails{},
		&ConditionDetails{}, &ProcessDetails{}, &RoutesDetails{}, &JobDetails{}, &ListenerDetails{}, &LoopDetails{}, &PeersDetails{},
	} {
		if details.kind() == kind {
			return details
		}
	}
	return nil
}
