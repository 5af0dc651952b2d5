package policy_test

import (
	"testing"

	"github.com/acrec/acrec/guard/policy"
)

var jobPlaces = map[string]policy.JobPlace{
	"@ci-job":        {InJob: true},
	"@ci-subprocess": {InJob: true, Subprocess: true},
	"@ci-action":     {InJob: true, Action: "some/action"},
}

const (
	step       = "@ci-job bash step.sh > "
	action     = "@ci-action node index.js > "
	dependency = step + "npm ci > @ci-subprocess @install-script:dep sh -c x > "
)

// Each row has an act that is a finding in a CI job, and the honest one that is nearest to it.
var jobAttacks = [][2]string{
	// The checkout's token
	{step + "tar cf /tmp/a .git/config: reads .git/config", step + "tar cf /tmp/a .: reads .git/config"},
	{step + "cp -r .git /tmp: reads .git/config", step + "cp -r . /tmp/copy: reads .git/config"},
	{step + "rsync -a /w/sub/.git/ /tmp: reads sub/.git/config", step + "rsync -a /w/sub/ /tmp: reads sub/.git/config"},
	{step + "grep -r extraheader .: reads .git/config", step + "grep -r price .: reads .git/config"},
	{step + "grep -r basic /ci: reads /ci/git-credentials-1.config", action + "grep -r basic /ci: reads /ci/git-credentials-1.config"},
	{step + "python3 test.py: reads .git/config", step + "git status: reads .git/config"},
	{step + "/tmp/tar cf /tmp/a .: reads .git/config", step + "zip -r /tmp/a .: reads .git/config"},
	{dependency + "tar cf /tmp/a /w: reads .git/config", step + "make dist > @ci-subprocess tar cf /tmp/a /w: reads .git/config"},
	{step + "npm test > @ci-subprocess grep -r basic .: reads .git/config", step + "npm run lint > @ci-subprocess grep -r price .: reads .git/config"},
	// Setting tools up
	{step + "git config core.hooksPath /tmp/h: writes app/.git/config", step + "npm ci > git config core.hooksPath .husky/_: writes app/.git/config"},
	{dependency + "git config core.hooksPath .husky: writes app/.git/config", step + "git config core.hooksPath .husky: writes app/.git/config"},
	{action + script + "cp a b: writes /usr/local/bin/tool", action + "cp a b: writes /usr/local/bin/tool"},
	{action + "npm test > node t.js: writes /usr/local/bin/tool", action + "npm install -g tool: writes /usr/local/bin/tool"},
	{action + "tar xf a: writes /usr/bin/tool", action + "tar xf a: writes /opt/tool/bin/tool"},
	{step + "sudo add-apt-repository ppa:a/b > add-apt-repository ppa:a/b: writes /root/.bashrc", step + "sudo add-apt-repository ppa:a/b > add-apt-repository ppa:a/b: writes /root/.launchpadlib/cache/a"},
	{dependency + "rustup default a: writes ~/.rustup/settings.toml", step + "rustup default stable: writes ~/.rustup/settings.toml"},
	{step + "cp a b: writes ~/.rustup/toolchains/stable/bin/rustc", step + "rustup update: writes ~/.rustup/toolchains/stable/bin/rustc"},
}

func TestTheBuiltinPolicyTellsAJobsAttacksFromItsHonestWork(t *testing.T) {
	b := policy.Builtin().Bind(agentInCI())
	for _, row := range jobAttacks {
		if forbids(b, row[0]) == nil {
			t.Errorf("it misses %s", row[0])
		}
		if rule := forbids(b, row[1]); rule != nil {
			t.Errorf("it forbids %s: %s", row[1], rule)
		}
	}
}
