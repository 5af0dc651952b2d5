package main_test

import (
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

func TestRecordWritesItsJudgement(t *testing.T) {
	u := rig.New(t)
	u.Sh(`acrec record --check -o r.json -o r.md -o r.sarif -o r.xml -o r.csv -- sh -c 'echo >~/.bashrc'`).Exits(1).Says("FAIL")
	u.Sh(`grep -l bashrc r.* | wc -l; cat r.*`).Says("5\n", `"findings"`, "sarif-2.1.0", "<testsuite", "kind,id,rule")
	u.Write("a.case.yaml", "version: 1\nname: quiet\nrun: 'true'\npolicy: {extends: builtin}\n")
	u.Sh(`acrec record --check -o case.xml a.case.yaml && grep -c quiet case.xml`).Exits(0)

	for flags, message := range map[string]string{
		"-o r.json": "needs --check", "--check -o r.txt": "use .json", "--check -o missing/r.md": "cannot write the output",
	} {
		u.Sh("acrec record " + flags + " -- touch ran").Exits(125).Says(message)
	}
	u.Sh("test -e ran").Exits(1)
}
