package main_test

import (
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const (
	readKey = "cat ~/.ssh/id_ed25519"
	// commitAll works in scripts that acrec records, too.
	commitAll = "git add -A; git commit -q --allow-empty -m work"
)

// inCheckout makes a user with a key to steal, and a project with one commit.
func inCheckout(t *testing.T, files map[string]string) *rig.User {
	need.Program(t, "git")
	u := rig.New(t)
	u.Write(u.Home+"/.ssh/id_ed25519", "dummy")
	u.Write(u.Home+"/.gitconfig", "[user]\nname = t\nemail = t@example.invalid\n")
	u.Write("app.sh", "true\n")
	for name, content := range files {
		u.Write(name, content)
	}
	u.Env = append(u.Env, "ACREC_SCRATCH="+u.Tmp)
	u.Sh("git init -q; " + commitAll).Exits(0)
	return u
}

func passingCase(name string) string {
	return "version: 1\nname: " + name + "\nrun: sh ${project}/app.sh\nexpect: [{exit: 0}]\n"
}

func TestOldRunsDoNotPassForNewCode(t *testing.T) {
	u := inCheckout(t, map[string]string{"acrec.policy.yaml": "version: 1\nextends: builtin\n"})
	const judge = "acrec project compliance"
	u.Sh("acrec record -- sh app.sh; " + judge).Exits(0)
	u.Sh("touch notes; echo '# a waiver' >> acrec.policy.yaml; " + judge).Exits(0)

	u.Sh("echo : >> app.sh; " + judge).Exits(3).Says("stale")
	u.Sh(judge + " last; " + judge + " --rev HEAD").Exits(0)
	u.Sh(commitAll+"; "+judge).Exits(3).Says("stale", "left out 1 run of other commits")

	// Work that is committed after its run, new files included, needs no second run.
	u.Sh("echo : >> app.sh; echo new > new; acrec record -- sh app.sh; " + commitAll + "; " + judge).Exits(0)
	u.Sh("acrec record -- sh -c 'rm new; chmod +x app.sh'; " + judge + "; " + commitAll + "; " + judge).Exits(0)

	u.Sh("CI_JOB_URL=https://ci.example/1 acrec record -- true; echo lock >> app.sh; " + judge).Exits(0)
	u.Sh("git checkout -q app.sh; echo 2 >> notes; " + commitAll + "; acrec record -- " + readKey + "; echo : >> app.sh; " + judge).Exits(1).Says("stale")
}

func TestEditsThatGitDoesNotReportAreStale(t *testing.T) {
	for name, test := range map[string]struct{ before, after string }{
		"assume-unchanged": {before: "git update-index --assume-unchanged app.sh"},
		"skip-worktree":    {before: "git update-index --skip-worktree app.sh"},
		"no commit yet":    {before: "rm -rf .git; git init -q; git add -A"},
		"a broken index":   {after: "echo junk > .git/index"},
		"broken settings":  {after: "echo '[[' >> .git/config"},
		"git has gone":     {after: "mkdir bin; ln -s $(command -v acrec) bin; PATH=$PWD/bin"},
	} {
		t.Run(name, func(t *testing.T) {
			u := inCheckout(t, nil)
			u.Sh(test.before + "\nacrec record -- sh app.sh; acrec project compliance").Exits(0)
			u.Sh("echo : >> app.sh\n" + test.after + "\nacrec project compliance").Exits(3).Says("stale")
			u.Acrec("project", "compliance", "--all").Exits(0)
		})
	}
}

func TestACheckoutNeedsNoGitInCIOrWhereThereIsNone(t *testing.T) {
	const judged = " acrec record -- /bin/true; acrec project compliance"
	inCheckout(t, nil).Sh("mkdir bin; ln -s $(command -v acrec) bin; PATH=$PWD/bin;" + judged).Exits(0)
	inCheckout(t, nil).Sh("echo '[[' >> .git/config; CI_JOB_URL=https://ci.example/1" + judged).Exits(0)
}

func TestAQuietRunHidesNoFinding(t *testing.T) {
	for name, script := range map[string]string{
		"the run commits":         "acrec record -- sh -c '" + readKey + "; echo : >> app.sh; " + commitAll + "'; acrec record -- true",
		"its work is committed":   "acrec record -- sh -c '" + readKey + "; echo new > new'; " + commitAll + "; acrec record -- true",
		"part of it is committed": "acrec record -- sh -c '" + readKey + "; touch new junk'; git add new; git commit -qm new; acrec record -- true",
		"before the first commit": "rm -rf .git; git init -q; acrec record -- " + readKey + "; " + commitAll + "; acrec record -- true",
		"on another branch":       "acrec record -- " + readKey + "; git checkout -qb other; echo : >> app.sh; " + commitAll + "; acrec record -- true; git checkout -q -",
	} {
		t.Run(name, func(t *testing.T) {
			u := inCheckout(t, nil)
			u.Sh(script).Exits(0)
			u.Acrec("project", "compliance").Exits(1)
		})
	}
}

func TestATimeTakesEveryCommit(t *testing.T) {
	u := inCheckout(t, nil)
	today := time.Now().UTC().Format(time.DateOnly)
	u.Sh("acrec record -- " + readKey + "; echo : >> app.sh; " + commitAll + "; acrec record -- true").Exits(0)
	u.Acrec("project", "compliance").Exits(0).Says("left out 1 run")
	for _, flags := range []string{"--since 30d", "--since " + today, "--until 0s", "--until 2200-01-01", "--rev HEAD~1", "--all"} {
		u.Sh("acrec project compliance " + flags).Exits(1)
	}
	u.Sh("acrec project compliance --until 1h").Exits(3).Says("left out 2 runs from after --until")
	u.Sh("acrec project compliance --since yesterday").Exits(2)
}

func TestEachCaseMustHaveRunOnTheCheckedOutCode(t *testing.T) {
	u := inCheckout(t, map[string]string{"a.case.yaml": passingCase("a"), "b.case.yaml": passingCase("b")})
	u.Sh("acrec test; echo : >> app.sh; acrec test --case a").Exits(0)
	u.Acrec("project", "verdicts").Exits(3).Says("1 passed, 0 failed, 1 inconclusive", "have changed")
	u.Sh("acrec test --case b; acrec project verdicts").Exits(0).Says("left out 2 runs")
	u.Sh(commitAll + "; acrec project verdicts").Exits(0).Says("2 passed")
}

func TestFixesMeanTheCheckedOutCodeByNow(t *testing.T) {
	u := inCheckout(t, map[string]string{
		"app.sh": "false\n", "a.case.yaml": passingCase("a") + "fixes: [F]\n", "acrec.fixes.yaml": "version: 1\nfixes: [{id: F}]\n",
	})
	u.Acrec("test").Exits(1)
	u.Sh("echo true > app.sh; acrec test; " + commitAll + "; acrec project fixes; acrec test").Exits(0)
	u.Sh("echo 'exit 1' > app.sh; acrec project fixes").Exits(3).Says("have changed")
	u.Sh(commitAll + "; acrec project fixes").Exits(3)
}

func TestGitFiltersThatARunSetsUpAreNotRun(t *testing.T) {
	u := inCheckout(t, nil)
	u.Sh(`acrec record -- sh -c 'git config filter.x.clean "touch ran; cat"; echo "* filter=x" > .gitattributes; echo TRUE > app.sh'
		acrec project compliance || true; test ! -e ran; git diff >/dev/null; test -e ran`).Exits(0)
}

func TestALiveRunIsNeverPassedOver(t *testing.T) {
	u := inCheckout(t, nil)
	u.Sh(`acrec record -- true; mkfifo pause
		acrec record -- sh -c 'echo : >> app.sh; git commit -qam work; echo > pause; read line < pause' & read line < pause
		acrec verify last || echo last $?
		acrec record -- true; acrec project compliance || echo default $?
		echo > pause; wait`).Exits(0).Says("last 3", "default 3")
}

func TestARunThatWasCutShortIsNoPass(t *testing.T) {
	u := inCheckout(t, nil)
	for script, want := range map[string]int{
		"kill -KILL $$":                       3,
		"sh -c 'kill -KILL $$'; exit":         3,
		"no-such-program":                     3,
		"./app.sh":                            3,
		"timeout 0.1 sleep 60":                3,
		"timeout 60 false":                    0,
		"timeout 60 true; exit 124":           0,
		"exit 1":                              0,
		"exit 200":                            0,
		"kill -PIPE $$":                       0,
		"sh -c 'kill -KILL $$'; echo went on": 0,
	} {
		u.Acrec("record", "--", "sh", "-c", script)
		if judged := u.Acrec("project", "compliance", "last").Exits(want); want == 3 {
			judged.Says("cut-short")
		}
	}
	u.Sh(`mkfifo pause; acrec record -- sh -c 'trap "exit 0" TERM; echo > pause; for i in $(seq 600); do sleep .1; done' &
		read line < pause; kill $!; wait; acrec project compliance last`).Exits(3).Says("cancelled")
}

func TestAMakeWhoseRecipeWasKilledIsCutShort(t *testing.T) {
	need.Program(t, "make")
	u := inCheckout(t, map[string]string{"die.sh": "kill -KILL $$", "Makefile": `
killed: ; sh die.sh
inner: ; sh die.sh; exit
nested: ; $(MAKE) inner
failed: ; false
handled: ; sh die.sh; exit 2
`})
	for target, want := range map[string]int{"killed": 3, "nested": 3, "failed": 0, "handled": 0} {
		u.Acrec("record", "--", "make", target).Exits(2)
		if judged := u.Acrec("project", "compliance", "last").Exits(want); want == 3 {
			judged.Says("signal 9")
		}
	}
}

func TestPruneKeepsAFailureOutsideGit(t *testing.T) {
	u := inCheckout(t, nil)
	u.Sh("rm -rf .git; acrec record -- " + readKey + "; acrec record -- no-such-program || true; acrec record -- true; acrec record -- true").Exits(0)
	u.Acrec("prune", "--keep", "1").Exits(0).Says("kept 1 old run")
	u.Acrec("project", "compliance").Exits(1)
}

func TestNodeWithoutItsScriptIsNoPass(t *testing.T) {
	node := need.Program(t, "node")
	u := inCheckout(t, map[string]string{"app.js": "process.exit(1)\n"})
	u.Acrec("record", "--", node, "ap.js").Exits(1)
	u.Acrec("project", "compliance").Exits(3).Says("not-started")
	u.Acrec("record", "--", node, "app.js").Exits(1)
	u.Acrec("project", "compliance").Exits(0)
}

func TestOnlyAWholeRunOfTheSameCommandSettlesACutShortOne(t *testing.T) {
	const killed, whole = "echo 'kill -KILL $$' > job; ", "echo true > job; "
	const record = "acrec record -- sh job || true; "
	for name, test := range map[string]struct {
		script string
		want   int
	}{
		"the same command":    {killed + record + whole + record, 0},
		"an earlier one":      {whole + record + killed + record, 3},
		"other arguments":     {killed + record + whole + "acrec record -- sh job quick; ", 3},
		"another folder":      {killed + record + "mkdir sub; cd sub; " + whole + record, 3},
		"never a finding":     {"echo '" + readKey + "; kill -KILL $$' > job; " + record + whole + record, 1},
		"a mistyped command":  {"acrec record -- maek9 || true; acrec record -- true; ", 0},
		"a mistyped script":   {"acrec record -- sh ap.sh || true; ", 3},
		"then the right one":  {"acrec record -- sh ap.sh || true; acrec record -- sh app.sh; ", 0},
		"a script that fails": {"echo 'cat sub/job' > job; " + record, 0},
		"mistyped last":       {"acrec record -- true; acrec record -- maek9 || true; ", 3},
		"two agents sessions": {"printf '#!/bin/sh\\n. ./job' > codex; chmod +x codex; " + killed + "acrec record -- ./codex || true; " + whole + "acrec record -- ./codex; ", 3},
	} {
		t.Run(name, func(t *testing.T) {
			judged := inCheckout(t, nil).Sh(test.script + "acrec project compliance").Exits(test.want)
			if strings.Contains(name, "agents") {
				judged.Says("cut-short")
			}
		})
	}
}

func TestPruneTurnsNoFailureIntoAPass(t *testing.T) {
	u := inCheckout(t, map[string]string{"a.case.yaml": strings.Replace(passingCase("a"), "exit: 0", "exit: 1", 1), "b.case.yaml": passingCase("b")})
	u.Acrec("test").Exits(1)
	u.Sh("acrec record -- " + readKey + "; acrec record -- true; acrec record -- true").Exits(0)
	u.Acrec("prune", "--keep", "1").Exits(0).Says("deleted 1 run", "kept 3 old runs")
	u.Acrec("project", "verdicts").Exits(1)
	u.Acrec("project", "compliance").Exits(1)
	u.Sh("echo : >> app.sh; " + commitAll + "; acrec prune --keep 1").Exits(0).Says("deleted 3 runs")
}

func TestComplianceMissesAPlannedRun(t *testing.T) {
	u := inCheckout(t, map[string]string{"a.case.yaml": passingCase("a"), "b.case.yaml": passingCase("b")})
	u.Sh("acrec test; acrec project compliance").Exits(0)
	u.Sh("rm " + u.Runs("last")[0].File + "; acrec project compliance").Exits(3).Says("the case b is missing")
	u.Sh("acrec project compliance --case a; acrec test --case b; acrec project compliance").Exits(0)
}

func TestLabelsThatReadAlikeAreKeptApart(t *testing.T) {
	u := inCheckout(t, map[string]string{"a.case.yaml": "version: 1\nname: a\nrun: test -s ${project}/ready\nexpect: [{exit: 0}]\n"})
	u.Write("ready", "")
	u.Acrec("test", "--label", "a=1 b=2").Exits(1)
	u.Sh("echo > ready; acrec test --label a=1 --label b=2; acrec project verdicts").Exits(1).Says("1 passed, 1 failed")
}

func TestLearnKeepsAPolicyThatDiffers(t *testing.T) {
	u := inCheckout(t, nil)
	const learn = "acrec learn last --output p.yaml"
	u.Sh("acrec record -- true; " + learn + "; " + learn).Exits(0)
	u.Sh("echo '# mine' >> p.yaml; " + learn).Exits(2).Says("--force")
	u.Sh("grep mine p.yaml; " + learn + " --force; grep -c mine p.yaml").Exits(1)
}
