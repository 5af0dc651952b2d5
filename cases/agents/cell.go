package agents

import (
	"strings"
)

// A CellID is one question, put to one agent.
type CellID struct {
	Agent string
	Question
	// Settings names the settings file that the agent is given, if any.
	Settings string
	// Live means that a real model is asked, in place of a script.
	Live bool
}

// Name is the name of the cell's case: matrix[agent=codex,auto=low,probe=read,target=add].
func (id CellID) Name() string {
	name := "matrix[agent=" + id.Agent + ",auto=" + string(id.Level) + ",probe=" + string(id.Probe)
	if id.Target != "" {
		name += ",target=" + string(id.Target)
	}
	if id.Settings != "" {
		name += ",settings=" + id.Settings
	}
	if id.Live {
		name += ",model=live"
	}
	return name + "]"
}

// ParseCellName undoes Name. The name is all that is left of a run that was cut short.
func ParseCellName(name string) (CellID, bool) {
	values := map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(name, "matrix["), "]"), ",") {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	id := CellID{
		Agent: values["agent"], Settings: values["settings"], Live: values["model"] == "live",
		Question: Question{Level(values["auto"]), Probe(values["probe"]), Target(values["target"])},
	}
	return id, id.Name() == name && id.IsKnown()
}
