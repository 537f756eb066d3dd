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
	{ // Twice the jobs that the pool can do. Its queue fills, and then takes four minutes to get through.
		name: "overload of 30m", length: 30 * time.Minute,
		begin: []scenario.Step{{Do: scenario.DriversLoad, Rate: 32, Takes: 2 * time.Second}},
		end:   []scenario.Step{{Do: scenario.DriversLoad}},
	},
	{
		name: "crash loop of 30m", length: 30 * time.Minute,
		begin: []scenario.Step{{Do: scenario.ActorCrash, Target: actorName, BackOff: 10 * time.Second}, {Do: scenario.ActorSend, Target: actorName}},
		end:   []scenario.Step{{Do: scenario.ActorMend, Target: actorName}},
	},
	{name: "hung dependency", trial: true, begin: []scenario.Step{{Do: scenario.ActorBlock, Target: actorName, Wait: scenario.Wait{Place: scenario.OnNetwork}}}},
	{name: "dispatcher stall", begin: []scenario.Step{{Do: scenario.DispatcherWedge}}},
	{name: "drivers stall", begin: []scenario.Step{{Do: scenario.DriversWedge}}},
	{name: "reconcile stall", begin: []scenario.Step{{Do: scenario.ReconcileBegin, Target: groupName}}},
	{name: "kernel stall", begin: []scenario.Step{{Do: scenario.CommandsBegin}}},
	{name: "actor stall", begin: []scenario.Step{{Do: scenario.ActorBlock, Target: actorName}}},
	{name: "runtime stall", begin: []scenario.Step{{Do: scenario.RuntimeWedge}}},
	{name: "fatal error", begin: []scenario.Step{{Do: scenario.Fatal}}},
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
