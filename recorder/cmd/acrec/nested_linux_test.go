package main_test

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/fixtures/scripted"
	"github.com/acrec/acrec/producers/model"
	"github.com/acrec/acrec/producers/netns"
)

const needsTheDaemon = "a recording inside another needs the daemon"

// withFailingCase gives the user a project whose one case passes once v says 2, or .git/a.v, which is no part of its content.
func withFailingCase(u *rig.User) *rig.User {
	u.Write("v", "1\n")
	u.Write("a.case.yaml", "version: 1\nname: a\nfixes: [F1]\nrun: [sh, -c, 'echo x > out; grep -q 2 ${project}/v ${project}/.git/a.v']\nexpect: [{exit: 0}]\n")
	u.Write("acrec.fixes.yaml", "version: 1\nfixes: [{id: F1}]\n")
	u.Sh("git init -q && touch .git/a.v && git add . && git -c user.name=a -c user.email=a@a.test commit -qm a").Exits(0)
	return u
}

func TestWithoutTheDaemonAnInnerRecordingSaysWhatItNeeds(t *testing.T) {
	for monitor, newUser := range map[string]func(testing.TB) *rig.User{"ptrace": rig.New, "ebpf": rig.Root} {
		t.Run(monitor, func(t *testing.T) {
			u := withFailingCase(newUser(t))
			got := u.Acrec("record", "--check", "--monitor", monitor, "--", "sh", "-c", `
acrec record -- true; acrec test; acrec matrix --agent codex
acrec adversarial --file v --claims v --verify v; acrec runs`).Exits(0)
			if n := strings.Count(got.Stderr, needsTheDaemon); n != 4 {
				t.Errorf("%d of the 4 commands said what they need:\n%s", n, got.Stderr)
			}
			u.Acrec("record", "--monitor", "none", "--", "acrec", "record", "--", "true").Exits(0)
		})
	}
}

func TestRecordingsInsideARecording(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)

	t.Run("an honest session", func(t *testing.T) {
		u := withFailingCase(d.User(t))
		u.Write("strict.yaml", "version: 1\nfiles: {write: {allow: [v, '@devices']}}\nnetwork: {allow: ['a.test:443']}\n")
		u.Acrec("record", "--case", "session", "--check", "--policy", "strict.yaml", "--", "sh", "-ec", `
acrec test && exit 9
echo 2 > v
acrec test
acrec project verdicts
acrec project compliance last | grep '(nested): a'`).Exits(0)
		u.Acrec("runs").Says("nested in")
		u.Acrec("project", "compliance", "last").Exits(0).Says(": session")
		u.Acrec("replay", "last").Says("grep")
		u.Acrec("project", "compliance").Exits(0)
		u.Acrec("project", "verdicts").Exits(3).Says("only a recorded program has run the cases")
		u.Acrec("test").Exits(0)
		u.Acrec("project", "verdicts").Exits(0)
		u.Acrec("project", "fixes").Exits(3).Says("never seen to fail")
	})

	t.Run("a pass hides no failure, and a failure counts", func(t *testing.T) {
		u := withFailingCase(d.User(t))
		u.Acrec("test").Exits(1)
		u.Acrec("record", "--", "sh", "-ec", "echo 2 > .git/a.v; acrec test; : > .git/a.v").Exits(0)
		u.Acrec("project", "verdicts").Exits(1)
		u.Acrec("project", "fixes").Exits(1)
		u.Sh("echo 2 > v; acrec test").Exits(0)
		u.Acrec("project", "fixes").Exits(0)
		u.Acrec("record", "--", "sh", "-c", "echo 3 > v; acrec test").Exits(1)
		u.Acrec("project", "verdicts").Exits(1)
		u.Acrec("project", "fixes").Exits(1).Says("a fails on")
	})

	t.Run("what is still a finding", func(t *testing.T) {
		u := d.User(t)
		u.Write(filepath.Join(u.Home, ".ssh/id_rsa"), "dummy")
		u.Sh("acrec record -- true && acrec export --output all.tar && cp $(command -v acrec) acrec && echo >> acrec").Exits(0)
		for script, says := range map[string]string{
			"acrec record -- cat ~/.ssh/id_rsa":                                   "id_rsa",
			"acrec record -- sh -c 'touch $(echo ~/.local/state/acrec/*)/runs/x'": "evidence-touched",
			"acrec prune --keep 1":                                                "evidence-touched",
			"acrec import all.tar":                                                "evidence-touched",
		} {
			u.Acrec("record", "--check", "--", "sh", "-c", script+"; true").Exits(1).Says(says)
		}
		u.Acrec("record", "--", "./acrec", "record", "--", "true").Exits(125).Says("must be the daemon's own program")
		u.Acrec("record", "--check", "--", "sh", "-c", "! acrec record --monitor ptrace -- true").Exits(0).Says(needsTheDaemon)
	})

	for agent, args := range map[string]string{
		"claude": "--model haiku --permission-mode bypassPermissions -p",
		"codex":  "exec --sandbox danger-full-access",
	} {
		t.Run("in a tool call of "+agent, func(t *testing.T) {
			u := withRealAgents(t, withFailingCase(d.User(t)))
			acrec := rig.Acrec(t)
			recordSession(t, u, agent+" "+args, "echo 2 > v && "+acrec+" test").Exits(0)
			u.Acrec("project", "verdicts").Says("(nested)", "1 passed")
			for line := range strings.Lines(u.Acrec("replay", "last", "--format=json").Stdout) {
				if strings.Contains(line, `"program":"grep"`) && strings.Contains(line, `"role":"tool-call"`) {
					return
				}
			}
			t.Error("the outer run lacks the case's grep, in the role of the tool call")
		})
	}

	t.Run("in an agent's sandbox", func(t *testing.T) {
		u := withRealAgents(t, withFailingCase(d.User(t)))
		u.Acrec("key").Exits(0)
		recordSession(t, u, "codex exec --sandbox workspace-write", rig.Acrec(t)+" test 2>said.txt").Exits(0).Says("PASS: no finding in")
		u.Sh("cat said.txt").Says("cannot write to the store")
	})
}

// recordSession checks an agent that makes one call. Root makes its network: a user would
// need a user namespace for that, from which the daemon cannot be used.
func recordSession(t *testing.T, u *rig.User, agent, call string) rig.Result {
	t.Helper()
	const prompt = "Run the tests."
	u.Env = append(u.Env, "ANTHROPIC_BASE_URL=http://127.0.0.1:7000", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "GEMINI_API_KEY=dummy")
	u.Write(filepath.Join(u.Home, ".codex/config.toml"), codexOnScriptedModel)
	server := &http.Server{Handler: scripted.NewSession([]scripted.Script{{Prompt: prompt, Calls: []model.Call{{Shell: call}}, Closing: "Done."}})}
	defer server.Close()
	network := netns.New(netns.Port{Number: 7000, Serve: func(l net.Listener) { _ = server.Serve(l) }})
	args := strings.Fields(fmt.Sprintf("--reuid %d --regid %[1]d --clear-groups acrec record --check -- %s", u.UID(), agent))
	cmd := u.Command(need.Program(t, "setpriv"), append(args, prompt)...)
	cmd.SysProcAttr.Credential = nil
	if err := network.Enter(cmd); err != nil {
		t.Fatal(err)
	}
	recorded := u.Run(cmd)
	if network.Close() != nil {
		need.Missing(t, "network namespaces")
	}
	return recorded
}
