package starter

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/acrec/acrec/fixtures/need"
)

func TestEveryToolsJobIsValid(t *testing.T) {
	p := Project{Top: t.TempDir(), Builds: []Build{{tool: unknown}}, Servers: servers}
	for i, tool := range tools {
		p.Builds = append(p.Builds, Build{tool, fmt.Sprint("1.", i, "/a-b")})
	}
	_, err := p.Write()
	require.NoError(t, err)

	lint := exec.Command(need.Program(t, "actionlint"), "-shellcheck=", filepath.Join(p.Top, servers[0].job))
	out, err := lint.CombinedOutput()
	require.NoError(t, err, "%s", out)

	text, err := os.ReadFile(filepath.Join(p.Top, servers[1].job))
	require.NoError(t, err)
	var pipeline map[string]any
	require.NoError(t, yaml.Unmarshal(text, &pipeline))
	for _, build := range p.Builds {
		assert.Subset(t, pipeline["acrec-"+build.Job()].(map[string]any)["variables"], map[string]any{"ACREC_SCRIPT": build.Script()})
	}
}

func TestOnlyAReleaseIsAskedForByName(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3": "v1.2.3", "v1.2.3-rc.1": "v1.2.3-rc.1", "v1.2.3-dirty": "main", "v1.2.3-4-gabcdef0": "main",
		"v0.0.0-20260101000000-abcdef012345": "main", "abcdef0": "main", "devel": "main",
	} {
		assert.Equal(t, want, releaseRef(version), version)
	}
}
