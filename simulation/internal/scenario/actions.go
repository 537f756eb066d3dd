package scenario

// Action is what a step makes the model host do.
type Action string

// The actions.
const (
	NodeState          Action = "node.state"
	NodeActivate       Action = "node.activate"
	HealthClose        Action = "health.close"
	HealthStart        Action = "health.start"
	OptionsSet         Action = "options.set"
	MaintenanceBegin   Action = "maintenance.begin"
	MaintenanceEnd     Action = "maintenance.end"
	StoreFail          Action = "store.fail"
	StoreHang          Action = "store.hang"
	StoreSlow          Action = "store.slow"
	StoreHeal          Action = "store.heal"
	StoreCall          Action = "store.call"
	StoreCalls         Action = "store.calls"
	StoreExplain       Action = "store.explain"
	LeasesFail         Action = "leases.fail"
	LeasesHang         Action = "leases.hang"
	LeasesHeal         Action = "leases.heal"
	GroupMembers       Action = "group.members"
	GroupOwn           Action = "group.own"
	GroupStop          Action = "group.stop"
	GroupStart         Action = "group.start"
	ReconcileBegin     Action = "reconcile.begin"
	ReconcileEnd       Action = "reconcile.end"
	TopicState         Action = "topic.state"
	SubscriptionRates  Action = "subscription.rates"
	SubscriptionParked Action = "subscription.parked"
	SubscriptionPause  Action = "subscription.pause"
	SubscriptionResume Action = "subscription.resume"
	SubscriptionFail   Action = "subscription.fail"
	SubscriptionHeal   Action = "subscription.heal"
	SubscriptionRevoke Action = "subscription.revoke"
	SubscriptionAssign Action = "subscription.assign"
	CommandsBegin      Action = "commands.begin"
	CommandsFinish     Action = "commands.finish"
	CommandsFlow       Action = "commands.flow"
	DispatcherWedge    Action = "dispatcher.wedge"
	DispatcherHeal     Action = "dispatcher.heal"
	DispatcherLoad     Action = "dispatcher.load"
	DriversWedge       Action = "drivers.wedge"
	DriversHeal        Action = "drivers.heal"
	DriversLoad        Action = "drivers.load"
	ActorBlock         Action = "actor.block"
	ActorUnblock       Action = "actor.unblock"
	ActorPanic         Action = "actor.panic"
	ActorSend          Action = "actor.send"
	ActorCrash         Action = "actor.crash"
	ActorMend          Action = "actor.mend"
	ActorDismiss       Action = "actor.dismiss"
	ActorRequests      Action = "actor.requests"
	ActorStop          Action = "actor.stop"
	ActorGiveUp        Action = "actor.giveUp"
	ActorMiswire       Action = "actor.miswire"
	ConditionSet       Action = "condition.set"
	ConditionFail      Action = "condition.fail"
	ConditionHeal      Action = "condition.heal"
	LoopPanic          Action = "loop.panic"
	RuntimeWedge       Action = "runtime.wedge"
	RuntimeHeal        Action = "runtime.heal"
	RuntimePanic       Action = "runtime.panic"
	Fatal              Action = "fatal"
	ProcessPause       Action = "process.pause"
	ClockStep          Action = "clock.step"
	ComponentRemove    Action = "component.remove"
	ComponentAdd       Action = "component.add"
	SupervisorRun      Action = "supervisor.run"
	SupervisorTask     Action = "supervisor.task"
	SupervisorProgress Action = "supervisor.progress"
	SupervisorSuspend  Action = "supervisor.suspend"
	SupervisorResume   Action = "supervisor.resume"
	SupervisorStop     Action = "supervisor.stop"
	TaskBegin          Action = "task.begin"
	TaskHang           Action = "task.hang"
	TaskEnd            Action = "task.end"
	RouteRequests      Action = "route.requests"
	RequestBegin       Action = "request.begin"
	RequestLeave       Action = "request.leave"
	RequestStream      Action = "request.stream"
	RequestEnd         Action = "request.end"
	JobBegin           Action = "job.begin"
	JobEnd             Action = "job.end"
	ListenerBlock      Action = "listener.block"
	ListenerUnblock    Action = "listener.unblock"
	ListenerClose      Action = "listener.close"
	LoopEnd            Action = "loop.end"
	LoopRun            Action = "loop.run"
	GoroutineBlock     Action = "goroutine.block"
	GoroutineUnblock   Action = "goroutine.unblock"
)

var callResults = []Result{ResultOK, ResultFail, ResultConflict, ResultCancelled, ResultTimeout, ResultDeadConnection, ResultDoubtful, ResultNeedsRestart}

// grammar has the arguments of each action.
var grammar = map[Action][]argument{
	NodeState:          {nodeState},
	NodeActivate:       {},
	HealthClose:        {},
	HealthStart:        {},
	OptionsSet:         {newOptions},
	MaintenanceBegin:   {maintenanceLength, unready, noRestart},
	MaintenanceEnd:     {},
	StoreFail:          {store},
	StoreHang:          {store, leak, storeWaits},
	StoreSlow:          {store, latency},
	StoreHeal:          {store},
	StoreCall:          {store, operation, result(callResults...), callLatency},
	StoreCalls:         {store, operation, result(append(callResults, ResultNone)...), callLatency, every, whileReady, storeWaits},
	StoreExplain:       {store, finding},
	LeasesFail:         {group},
	LeasesHang:         {group, leak},
	LeasesHeal:         {group},
	GroupMembers:       {group, members},
	GroupOwn:           {group, partitions},
	GroupStop:          {group},
	GroupStart:         {group},
	ReconcileBegin:     blocking(group),
	ReconcileEnd:       {group},
	TopicState:         {topic, topicState},
	SubscriptionRates:  {subscription, subscriptionPartition, produce, consume},
	SubscriptionParked: {subscription, parkedCount},
	SubscriptionPause:  {subscription, subscriptionPartition},
	SubscriptionResume: {subscription, subscriptionPartition},
	SubscriptionFail:   {subscription},
	SubscriptionHeal:   {subscription},
	SubscriptionRevoke: {subscription, subscriptionPartition},
	SubscriptionAssign: {subscription, subscriptionPartition},
	CommandsBegin:      blocking(commandCount, commandContext),
	CommandsFinish:     {commandCount, commandContext, ending},
	CommandsFlow:       {commandContext},
	DispatcherWedge:    blocking(),
	DispatcherHeal:     {},
	DispatcherLoad:     {rate, jobCount, takes},
	DriversWedge:       blocking(),
	DriversHeal:        {},
	DriversLoad:        {rate, jobCount, takes},
	ActorBlock:         blocking(actor, index),
	ActorUnblock:       {actor, index},
	ActorPanic:         {actor, index, backOff},
	ActorSend:          {actor, index, commandCount, takes},
	ActorCrash:         {actor, index, backOff},
	ActorMend:          {actor, index},
	ActorDismiss:       {actor, index},
	ActorRequests:      {actor, index, result(ResultOK, ResultLost, ResultNone), via, commandCount, every, takes, requestTimeout},
	ActorStop:          {actor, index},
	ActorGiveUp:        {actor, index},
	ActorMiswire:       {actor},
	ConditionSet:       {condition, status},
	ConditionFail:      {condition},
	ConditionHeal:      {condition},
	LoopPanic:          {},
	RuntimeWedge:       {runtimePart},
	RuntimeHeal:        {runtimePart},
	RuntimePanic:       {},
	Fatal:              {part, task, fatalPartition},
	ProcessPause:       {pauseLength},
	ClockStep:          {stepLength},
	ComponentRemove:    {component},
	ComponentAdd:       {component},
	SupervisorRun:      blocking(supervisor, result(ResultOK, ResultStreamError, ResultError, ResultOperatorError, ResultHang), phase, times),
	SupervisorTask:     {supervisor, result(ResultOK, ResultFailed, ResultCancelled), times},
	SupervisorProgress: {supervisor, times},
	SupervisorSuspend:  {supervisor},
	SupervisorResume:   {supervisor},
	SupervisorStop:     {supervisor},
	TaskBegin:          {supervisor, taskName, reports},
	TaskHang:           blocking(supervisor, taskName),
	TaskEnd:            {supervisor, taskName, result(ResultOK, ResultFailed, ResultCancelled)},
	RouteRequests:      {server, route, result(ResultOK, ResultFail, ResultNone), every},
	RequestBegin:       blocking(server, route),
	RequestLeave:       {server, route},
	RequestStream:      {server, route},
	RequestEnd:         {server, route, ending},
	JobBegin:           blocking(job),
	JobEnd:             {job, ending},
	ListenerBlock:      blocking(listener),
	ListenerUnblock:    {listener},
	ListenerClose:      {listener},
	LoopEnd:            {loop, loopResult},
	LoopRun:            {loop},
	GoroutineBlock:     {},
	GoroutineUnblock:   {},
}
