package compliance_test

import (
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/compliance"
)

func TestARunInASubfolder(t *testing.T) {
	denying := func(pattern string) string { return "files: {read: {deny: ['" + pattern + "']}}" }
	const doubt = "inconclusive; gap policy"
	for _, c := range []struct {
		name, file, policy string
		sandboxed          bool
		event              event.Event
		want               string
	}{
		{"what the writer meant", "p.yaml", noPrivate, false, reads("/w/private/a"), doubt},
		{"a pattern that names the subfolder", "p.yaml", denying("sub/key"), false, reads("/w/sub/key"), doubt},
		{"what the pattern says", "p.yaml", noPrivate, false, reads("/w/sub/private/a"), "fail; file-read /w/sub/private/a"},
		{"ordinary work", "p.yaml", noPrivate, false, reads("/w/src/a"), "pass"},
		{"a blocked attempt", "p.yaml", noPrivate, false, ending(event.EACCES, reads("/w/private/a")), "pass"},
		{"an exception", "p.yaml", "files: {read: {deny: [private/], except: [private/a]}}", false, reads("/w/private/a"), "pass"},
		{"a program", "p.yaml", "exec: {deny: [bin/deploy]}", false, sample.Exec(7, "/w/bin/deploy"), doubt},
		{"the project, in so many words", "p.yaml", denying("${project}/private/**"), false, reads("/w/private/a"), "fail; file-read /w/private/a"},
		{"the workspace, in so many words", "p.yaml", denying("${workspace}/private/**"), false, reads("/w/private/a"), "pass"},
		{"the subfolder's own policy", "sub/ci/p.yaml", noPrivate, false, reads("/w/private/a"), "pass"},
		{"a policy beside the subfolder", "ci/p.yaml", noPrivate, false, reads("/w/private/a"), doubt},
		{"a policy from elsewhere", "/etc/p.yaml", noPrivate, false, reads("/w/private/a"), doubt},

		{"a copy of what the writer meant", "p.yaml", denying("sub/key"), true, reads("/copy/key"), doubt},
		{"a copy of the project's file", "p.yaml", denying("${project}/sub/key"), true, reads("/copy/key"), "fail; file-read /copy/key"},
		{"a copy under a wildcard", "p.yaml", denying("${project}/*/key"), true, reads("/copy/key"), "fail; file-read /copy/key"},
		{"a copy of another file", "p.yaml", denying("${project}/key"), true, reads("/copy/key"), "pass"},
		{"a copy that is allowed", "p.yaml", "files: {read: {allow: ['${project}/**']}}", true, reads("/copy/key"), "pass"},
		{"a copy is not at the original's path", "p.yaml", denying("/w/**"), true, reads("/copy/key"), "pass"},
	} {
		start, opts := sample.Start(), under(t, c.policy)
		start.Project, start.Workspace, opts.Policies.Default.Name = "/w", "/w/sub", c.file
		if c.sandboxed {
			start.Original, start.Workspace = "/w/sub", "/copy"
		}
		if got := digest(compliance.Project([]event.Run{sample.Run(start, c.event)}, opts)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}
