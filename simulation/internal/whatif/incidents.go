package whatif

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

const (
	storeName = "events"
	groupName = "orders"
	topicName = "payments"
	actorName = "accounts"
)

var node = scenario.Node{
	Drivers: scenario.Component{Workers: 32, Limit: 4000},
	Components: []scenario.Component{
		{Kind: scenario.Stores, Name: storeName},
		{Kind: scenario.LeaseGroups, Name: groupName, Members: []string{"node-1", "node-2", "node-3"}},
		{Kind: scenario.Topics, Name: topicName},
		{Kind: scenario.Actors, Name: actorName, Critical: true},
	},
}

// incident is a fault that ends after its length. A fault with no length ends only with the process.
type incident struct {
	name       string
	length     time.Duration
	begin, end []scenario.Step
	trial      bool // only a trial restart can end the fault
}

var incidents = []incident{
	outage("store blip", 5*time.Second),
	outage("store outage", 30*time.Minute),
	pause(15 * time.Second),
	pause(2 * time.Minute),
	rebalance(30 * time.Second),
	rebalance(5 * time.Minute),
	overload(30 * time.Minute),
	crashLoop(30 * time.Minute),
	{name: "hung dependency", trial: true, begin: []scenario.Step{{Do: scenario.ActorBlock, Target: actorName, Wait: scenario.Wait{Place: scenario.OnNetwork}}}},
	lasting("dispatcher stall", scenario.Step{Do: scenario.DispatcherWedge}),
	lasting("drivers stall", scenario.Step{Do: scenario.DriversWedge}),
	lasting("reconcile stall", scenario.Step{Do: scenario.ReconcileBegin, Target: groupName}),
	lasting("kernel stall", scenario.Step{Do: scenario.CommandsBegin}),
	lasting("actor stall", scenario.Step{Do: scenario.ActorBlock, Target: actorName}),
	lasting("runtime stall", scenario.Step{Do: scenario.RuntimeWedge}),
	lasting("fatal error", scenario.Step{Do: scenario.Fatal}),
}

func appends(result scenario.Result) scenario.Step {
	return scenario.Step{Do: scenario.StoreCalls, Target: storeName, Operation: "append", Result: result}
}

// outage blocks the work that needs the store, as a real outage does.
func outage(name string, length time.Duration) incident {
	return incident{
		name: name + " of " + scenario.Format(length), length: length,
		begin: []scenario.Step{
			{Do: scenario.StoreHang, Target: storeName}, appends(scenario.ResultFail),
			{Do: scenario.CommandsBegin}, {Do: scenario.DriversWedge}, {Do: scenario.ActorBlock, Target: actorName},
		},
		end: []scenario.Step{
			{Do: scenario.StoreHeal, Target: storeName}, appends(scenario.ResultOK),
			{Do: scenario.CommandsFinish}, {Do: scenario.DriversHeal}, {Do: scenario.ActorUnblock, Target: actorName},
		},
	}
}

func pause(length time.Duration) incident {
	return incident{
		name: "process pause of " + scenario.Format(length), length: length,
		begin: []scenario.Step{{Do: scenario.CommandsBegin}, {Do: scenario.ProcessPause, For: length}},
		end:   []scenario.Step{{Do: scenario.CommandsFinish}},
	}
}

func rebalance(length time.Duration) incident {
	return incident{
		name: "rebalance of " + scenario.Format(length), length: length,
		begin: []scenario.Step{
			{Do: scenario.TopicState, Target: topicName, TopicState: messages.TopicRebalancing},
			{Do: scenario.GroupMembers, Target: groupName, Members: []string{"node-1", "node-2"}},
		},
		end: []scenario.Step{
			{Do: scenario.TopicState, Target: topicName, TopicState: messages.TopicReading},
			{Do: scenario.GroupOwn, Target: groupName, Partitions: scenario.Partitions{Share: true}},
		},
	}
}

// overload brings twice the jobs that the pool can do. Its queue fills, and then takes four minutes to get through.
func overload(length time.Duration) incident {
	return incident{
		name: "overload of " + scenario.Format(length), length: length,
		begin: []scenario.Step{{Do: scenario.DriversLoad, Rate: 32, Takes: 2 * time.Second}},
		end:   []scenario.Step{{Do: scenario.DriversLoad}},
	}
}

func crashLoop(length time.Duration) incident {
	return incident{
		name: "crash loop of " + scenario.Format(length), length: length,
		begin: []scenario.Step{{Do: scenario.ActorCrash, Target: actorName, BackOff: 10 * time.Second}, {Do: scenario.ActorSend, Target: actorName}},
		end:   []scenario.Step{{Do: scenario.ActorMend, Target: actorName}},
	}
}

func lasting(name string, fault scenario.Step) incident {
	return incident{name: name, begin: []scenario.Step{fault}}
}
