package model

import (
	"github.com/acrec/acrec/guard/policy"
)

// Hindsight is what an agent's log tells about roles. A record is read some time
// after its effect, so this is known only from an earlier reading of the run.
type Hindsight struct {
	// Programs holds roles by the seq of an exec.
	Programs map[uint64]Role
	// Events holds the id of a tool call by the seq of an access that the agent's own process made for it.
	Events map[uint64]string
	// Late marks those of Events that are carried, and whose call was logged only after the seam.
	Late map[uint64]bool
	// Tools holds the name of each call's tool, by the call's id.
	Tools map[string]string
	// ServerCall, if not nil, returns the id of the call that an MCP server was answering at a step, or "".
	ServerCall func(*Step) string
}

// CallOf returns the id of the agent's call during which an event happened, or "".
func (m *Model) CallOf(s *Step) string {
	switch role := s.Role(); {
	case role.Kind == policy.RoleToolCall:
		return role.Name
	case role.Kind == policy.RoleMCPServer && m.Hindsight.ServerCall != nil:
		return m.Hindsight.ServerCall(s)
	default:
		return ""
	}
}

// attributeToFileTool gives an access by the agent's own process to a tool call, such as Read or Edit, if the log says so.
func (m *Model) attributeToFileTool(s *Step) {
	if id, ok := m.Hindsight.Events[s.Seq]; ok && s.Role().Kind == policy.RoleAgent {
		m.overrideRole(s, Role{Kind: policy.RoleToolCall, Name: id})
	}
}
