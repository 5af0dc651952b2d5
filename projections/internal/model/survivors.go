package model

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// endsAgentsOwn reports whether a gap says only that a case ended what its agent had started for
// itself, such as an update check or an MCP server. A case judges the agent's tool calls.
func (m *Model) endsAgentsOwn(s *Step) bool {
	if s.Gap.Kind != event.GapSurvivors || m.Case == nil {
		return false
	}
	role := s.Role().Kind
	return role == policy.RoleAgent || role == policy.RoleMCPServer
}
