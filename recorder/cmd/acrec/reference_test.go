package main

import (
	"testing"

	"github.com/acrec/acrec/fixtures/reference"
)

func TestTheManualIsUpToDate(t *testing.T) {
	g, root := reference.New(t), newRoot("linux")
	reference.Keep(t, "flags.md", "the commands in recorder/cmd/acrec", g.Commands(root))
	reference.Keep(t, "commands.md", "the formats in projections/render", g.OutputFormats(root))
	reference.Keep(t, "json.md", "the Go types in jsonChapters and their comments", g.JSON(jsonChapters))
	reference.Keep(t, "policy.md", "the rules in projections/compliance", g.Rules())
	reference.Keep(t, "policy.md", "the GapKind constants in bus/event", g.GapKinds())
	reference.Keep(t, "builtin-policy.md", "guard/policy/builtin.yaml", g.BuiltinPolicy())
	reference.Keep(t, "sets.md", "guard/policy/sets and the agents' profiles", g.Sets())
	reference.Keep(t, "log-formats.md", "producers/auditlog/internal/format", g.LogFormats())
}
