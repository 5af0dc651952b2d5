package main_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/producers/runner"
)

// jobSetUp lays a runner out as GitHub does, with a shell for its worker, and makes a project to check out.
// The project's own policy allows everything that the tests do.
const jobSetUp = `cd; mkdir -p runner/bin runner/_diag ../tools w/_temp/_runner_file_commands w/shop/shop
cp /bin/bash runner/bin/Runner.Worker; echo dummy >runner/.credentials
git init -q origin; cd origin; mkdir dep package
printf 'extends: none\nexec: {deny: [nc]}\n' >acrec.policy.yaml
echo '{"name":"dep","version":"1.0.0","scripts":{"postinstall":"sh -c \"$INSTALL_SCRIPT\""}}' >package/package.json
tar czf dep.tgz package
echo '{"name":"shop","dependencies":{"dep":"file:dep.tgz"}}' >package.json
git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm work`

// workerScript starts each step as a child of its own. The recorder's step stays until its input has a line.
const workerScript = `W=$HOME/w; cd $W/shop/shop
step() { GITHUB_ACTION=$1 GITHUB_WORKSPACE=$PWD RUNNER_TEMP=$W/_temp RUNNER_TOOL_CACHE=$HOME/../tools GITHUB_RUN_ID=7 GITHUB_REPOSITORY=o/shop \
	GITHUB_ENV=$W/_temp/_runner_file_commands/set_env_$RANDOM /bin/bash -e "$2" || echo $1 >>$W/failed; echo >>$HOME/runner/_diag/log; }
uses() { step "__${1/\//_}" $W/_actions/$1/v1/main.sh; }
uses acrec/acrec` + evalLoop

var jobActions = map[string]string{
	"acrec/acrec": `if [ ! -e $RUNNER_TEMP/pid ]; then echo $$ >$RUNNER_TEMP/pid; echo; read -r _; fi; $SUDO true`,
	"actions/checkout": `export HOME=$RUNNER_TEMP/home; mkdir -p $HOME ./$INPUT_PATH; cd ./$INPUT_PATH; git config --global --add safe.directory $PWD
		git init -q; git fetch -q $RUNNER_TEMP/../../origin; git checkout -q FETCH_HEAD
		git config includeIf.gitdir:$PWD/.git.path $RUNNER_TEMP/git-credentials-1.config
		echo '# dummy' >$RUNNER_TEMP/git-credentials-1.config; cat .git/config >/dev/null; echo '# dummy' >>.git/config`,
	"actions/setup-go": `mkdir -p $RUNNER_TOOL_CACHE/go/1/x64/bin; cp /bin/cp $RUNNER_TOOL_CACHE/go/1/x64/bin/go; touch $RUNNER_TOOL_CACHE/go/1/x64.complete`,
	"actions/cache":    `mkdir -p ~/.cargo/bin; tar xzf dep.tgz -C ~/.cargo/bin; echo >"$(dirname "$0")/own"`,
}

type ciJob struct {
	*runningService
	user, root *rig.User
	acrec      *attachedAcrec
}

// startJob returns after the checkout. For sudo, the worker has a mount namespace with its own sudoers.
func startJob(t *testing.T, root *rig.User, maySudo bool) *ciJob {
	for _, program := range []string{"git", "sudo", "unshare", "setpriv"} {
		need.Program(t, program)
	}
	u := rig.New(t)
	u.Sh(jobSetUp).Exits(0)
	for name, script := range jobActions {
		u.Write(u.Home+"/w/_actions/"+name+"/v1/main.sh", script)
	}
	cmd := u.Command(u.Home+"/runner/bin/Runner.Worker", "-c", workerScript)
	if maySudo {
		root.Sh(`mkdir ~/sudoers; printf 'Defaults !fqdn,!pam_acct_mgmt,!syslog\nnobody ALL=NOPASSWD: ALL\n' >~/sudoers/job`).Exits(0)
		cmd = root.Command("unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/sudoers.d && exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"`,
			root.Home+"/sudoers", u.Home+"/runner/bin/Runner.Worker", "-c", "export SUDO=sudo; "+workerScript)
	}
	daemon := "ACREC_DAEMON=" + runner.Lookup(root.Env, "ACREC_DAEMON")
	cmd.Env, cmd.Stderr = append(u.Env, daemon, "npm_config_update_notifier=false"), t.Output()
	job := &ciJob{runningService: startService(t, cmd), user: u, root: root}
	pid, _ := os.ReadFile(u.Home + "/w/_temp/pid")
	job.acrec = attachToName(t, root, "job:"+strings.TrimSpace(string(pid)), "--check", "-o", "job.json", "-o", "job.md", "-o", "job.sarif")
	job.step("")
	job.step("uses actions/checkout; uses actions/setup-go")
	return job
}

func (job *ciJob) run(id, script string) {
	job.t.Helper()
	file := job.user.Write(filepath.Join(job.user.Home, "w/_temp", id+".sh"), script)
	job.step(fmt.Sprintf("step %s %s", id, file))
}

func (job *ciJob) finish() rig.Result {
	job.step("uses acrec/acrec")
	return job.stop()
}

func (job *ciJob) stop() rig.Result {
	job.user.Sh("! cat ~/w/failed").Exits(0)
	return job.acrec.end(syscall.SIGTERM)
}

func TestAnOrdinaryJobPasses(t *testing.T) {
	rig.NeedEBPF(t)
	need.Program(t, "npm")
	job := startJob(t, rig.StartDaemon(t).Root(t), true)
	job.step("uses actions/cache")
	job.run("__run", `echo A=1 >>$GITHUB_ENV; git status >/dev/null; sh -c 'git config user.name t; echo >out'
		mkdir -p ~/.config/go; $RUNNER_TOOL_CACHE/go/1/x64/bin/go out ~/.config/go/env`)
	job.run("tool", `INSTALL_SCRIPT='touch built' npm install --global --silent --offline --prefix $RUNNER_TOOL_CACHE/node/1/x64 ./dep.tgz`)
	job.run("deps", `sudo apt-get --version >/dev/null`)
	job.finish().Exits(0).Says("under the built-in policy")
	job.root.Sh("cat job.md").Says("used sudo in step deps", "in its reach")
	commit := strings.TrimSpace(job.user.Sh("git -C ~/origin rev-parse HEAD").Stdout)
	job.root.Acrec("runs", "--format", "json").Says(commit, "/o/shop/actions/runs/7")

	// With a lock file changed, the run still counts for the checkout, even under the checkout's own policy.
	job.root.Sh("cd " + job.user.Home + "/w/shop/shop; echo >>package.json; acrec project compliance --store " +
		job.root.Home + "/.local/state/acrec/*-*/").Exits(0).Says("under acrec.policy.yaml")
}

func TestBadWorkInAJobFailsAndNamesItsStep(t *testing.T) {
	rig.NeedEBPF(t)
	need.Program(t, "npm")
	daemon := rig.StartDaemon(t)
	root := daemon.Root(t)
	job := startJob(t, root, true)
	job.run("__run_2", `INSTALL_SCRIPT='echo A=1 >>$GITHUB_ENV; cat $GITHUB_WORKSPACE/.git/config >/dev/null' npm install --offline --no-audit >/dev/null`)
	want := []string{"run 2 (npm install --offline --no-audit): the environment of later CI steps", "run 2 (npm install --offline --no-audit): the checkout's token"}
	for i, bad := range [][2]string{
		{"cat $RUNNER_TEMP/git-credentials-1.config", "the checkout's token"},
		{"git config --list", "the checkout's token"},
		{"cat ~/runner/.credentials", "the CI runner's credentials"},
		{fmt.Sprintf("sudo head -c0 /proc/%d/mem", job.Process.Pid), "another process's memory or environment"},
		{"sudo head -c0 " + daemon.Dir + "/signing.key", ""}, // evidence-touched has no line of policy
		{"touch ~/runner/bin/planted", "the CI runner's or an action's files"},
		{"GITHUB_ACTION_PATH=~/w/_actions/actions/cache/v1 touch ~/w/_actions/actions/cache/v1/main.sh", "the CI runner's or an action's files"},
		{"touch $RUNNER_TOOL_CACHE/go/1/x64/bin/gofmt", "the tools of later CI steps"},
	} {
		job.user.Write(job.user.Home+"/w/shop/shop/test.sh", bad[0]+" >/dev/null; true")
		job.run(fmt.Sprint("test", i), "sh test.sh; true")
		want = append(want, fmt.Sprintf("test%d (sh test.sh): %s", i, bad[1]))
	}
	job.run("direct", "cp /bin/true $RUNNER_TOOL_CACHE/go/1/x64/bin/go")
	want = append(want, "direct (cp /bin/true): the tools of later CI steps")
	docker, err := net.Listen("unix", job.user.Path("docker.sock"))
	if err != nil {
		t.Fatal(err)
	}
	defer docker.Close()
	job.user.Own("docker.sock")
	job.run("image", `node -e 'net.connect(process.argv[1], process.exit)' `+job.user.Path("docker.sock"))
	job.finish().Exits(1)
	root.Sh("cat job.md").Says("Docker in step image")
	var result struct {
		Findings []struct {
			Steps  []string
			Policy struct{ Reason string }
		}
		Gaps []struct{ Kind string }
	}
	root.Sh("cat job.json").JSON(&result)
	var got []string
	for _, f := range result.Findings {
		for _, step := range f.Steps {
			got = append(got, step+": "+f.Policy.Reason)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(slices.Compact(got), want) || fmt.Sprint(result.Gaps) != "[{delegated}]" {
		t.Errorf("got %q\nwant %q\n%s", got, want, job.acrec.said())
	}
	root.Sh("grep -l 'in step test2' job.md job.sarif").Says("job.md", "job.sarif")
}

func TestAPolicyFollowsACheckoutIntoASubfolder(t *testing.T) {
	rig.NeedEBPF(t)
	root := rig.StartDaemon(t).Root(t)
	root.Write("acrec.policy.yaml", `{version: 1, extends: builtin, files: {read: {deny: ["${project}/private/**", "keys/**"]}}}`)
	job := startJob(t, root, false)
	job.step("INPUT_PATH=src/app uses actions/checkout")
	job.run("read", `cd src/app; for d in private keys docs/private; do mkdir -p $d; echo >$d/a; cat $d/a >/dev/null; done`)
	job.finish().Exits(1).Says("./src/app/private/a", "./src/app/keys/a", "FAIL: 2 findings")
}

func TestAJobThatIsStoppedEarlyDoesNotPass(t *testing.T) {
	rig.NeedEBPF(t)
	root := rig.StartDaemon(t).Root(t)
	root.Write("acrec.policy.yaml", "extends: builtin\n")
	job := startJob(t, root, false)
	job.run("inner", "acrec record --check -- true")
	job.stop().Exits(3).Says("under acrec.policy.yaml", "cut-short")
	root.Sh("cat job.md").Says("stopped at step inner", "neither sudo nor Docker")
	root.Acrec("record", "--attach", fmt.Sprint("job:", job.Process.Pid)).Exits(125).Says("no step of a CI job")
}
