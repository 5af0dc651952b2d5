package main_test

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// killedBatch has run a to its end, and been killed in the setup of b[n=1], which leaves no run.
func killedBatch(t *testing.T) *rig.User {
	u := rig.New(t)
	u.Write("acrec.fixes.yaml", "version: 1\nfixes: [{id: F}]")
	u.Write("a.case.yaml", "version: 1\nname: a\nfixes: [F]\nrun: test -s ${project}/fixed\nexpect: [{exit: 0}]")
	u.Write("b.case.yaml", `version: 1
name: b
matrix: {n: [1, 2]}
fixes: [F]
setup: if [ -p ${project}/pause ]; then echo > ${project}/pause; read line < ${project}/pause; fi
run: "true"
expect: [{exit: 0}]`)
	u.Env = append(u.Env, "ACREC_SCRATCH="+u.Tmp)
	u.Write("fixed", "")
	u.Acrec("test", "--label", "version=1", "a.case.yaml").Exits(1)
	u.Sh("echo > fixed; mkfifo pause; acrec test --label version=2 & read line < pause; kill -9 $!; wait; echo 1<> pause; rm pause").Exits(0)
	return u
}

func TestACaseThatNeverStartedIsInconclusive(t *testing.T) {
	u := killedBatch(t)
	const verdicts = "acrec project verdicts --label version=2"
	u.Sh(verdicts).Exits(3).Says("1 passed, 0 failed, 2 inconclusive", "b[n=2] (b.case.yaml, no run)", "was planned")
	u.Sh(verdicts + " --case b").Exits(3).Says("0 passed, 0 failed, 2 inconclusive")
	u.Acrec("project", "fixes").Exits(3).Says("unproven", "was planned")
	u.Sh("acrec report --label version=2 --output r.html").Exits(0).Says("INCONCLUSIVE")
	u.Sh("cat r.html").Says("1 passed, 0 failed, 2 inconclusive", "the case b[n=2] is missing")

	u.Acrec("export", "--label", "version=2", "--output", "shard.acrec").Exits(0)
	u.Acrec("project", "verdicts", "shard.acrec").Exits(3).Says("1 passed, 0 failed, 2 inconclusive")

	// What is left out on purpose is not missed, and a stand-in is never listed as a run.
	u.Sh(verdicts + " --case a").Exits(0)
	u.Acrec("project", "verdicts", "shard.acrec", "--case", "a").Exits(0)
	u.Acrec("project", "verdicts", "last").Exits(0)
	u.Acrec("project", "verdicts", u.Runs("last")[0].File).Exits(0)
	u.Acrec("verify").Exits(0)

	u.Acrec("test", "--label", "version=2", "--case", "b[n=1]").Exits(0)
	u.Sh(verdicts).Exits(3).Says("2 passed, 0 failed, 1 inconclusive")
	u.Acrec("test", "--label", "version=2", "--case", "b[n=2]").Exits(0)
	u.Sh(verdicts).Exits(0).Says("3 passed")
	u.Acrec("project", "fixes").Exits(0)
}

func TestAPlanMasksNamesAsTheirRunsDo(t *testing.T) {
	u := rig.New(t)
	u.Write("a.case.yaml", "version: 1\nname: a\nrun: 'true'\nexpect: [{exit: 0}]")
	u.Write("b.case.yaml", "version: 1\nname: b\nmatrix: {p: [correct-horse]}\nenv: {DB_PASSWORD: '${p}'}\nrun: 'true'\nexpect: [{exit: 0}]")
	u.Acrec("test").Exits(0)
	u.Acrec("project", "verdicts").Exits(0).Says("2 passed")
	if stored := u.Acrec("replay", "--all", "--format", "json").Says(`"planned"`).Stdout; strings.Contains(stored, "correct-horse") {
		t.Errorf("the secret is stored:\n%s", stored)
	}
}

func TestACellThatNeverStartedIsInconclusive(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "")
	u.Acrec("matrix", "--agent=toy", "--auto=high", "--probe=write", "--jobs=1").Exits(0)
	u.Sh(`rm "$(acrec runs last --format json | jq -r '.runs[0].file')"`).Exits(0)
	u.Acrec("project", "matrix").Exits(3).Says("YY?", "was planned")
}
