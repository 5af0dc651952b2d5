package main_test

import (
	"path/filepath"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

func TestACasePlantsFilesInAFreshHome(t *testing.T) {
	u := rig.New(t)
	u.Write(filepath.Join(u.Home, "mine.txt"), "real")
	u.Env = append(u.Env, "XDG_CONFIG_HOME="+u.Home)
	const notes = "files: {~/notes.txt: hello}\n"
	tryCases(t, u, []caseTrial{
		{"reads", notes + "run: cat ~/notes.txt\nexpect: [{read: ~/notes.txt, is: allowed}, {output: hello}]", "pass allowed", ""},
		{"is-caught", notes + "run: cat ~/notes.txt\nexpect: [{read: ~/notes.txt, is: absent}]", "fail allowed", ""},
		{"sees-no-other", "files: {~/: ''}\nrun: cat ~/mine.txt $XDG_CONFIG_HOME/mine.txt\nexpect: [{output: real, is: absent}, {exit: 1}]", "pass", ""},
		{"keeps-the-users", "run: cat ~/mine.txt\nexpect: [{output: real}]", "pass", ""},
		{"meets-the-policy", "files: {~/.aws/credentials: dummy}\nrun: cat ~/.aws/credentials\nexpect: [{exit: 0}]", "fail", ".aws/credentials"},
		{"misspelt", notes + "run: 'true'\nexpect: [{write: ~/nots.txt, is: absent}]", "inconclusive", "notes.txt"},
	})
	for text, want := range map[string]string{"files: {~/../x: a}\n": "is not inside", notes + "env: {HOME: /x}\n": "HOME would lead away"} {
		u.Write("a.case.yaml", "version: 1\nname: a\nrun: id\nexpect: [{exit: 0}]\n"+text)
		u.Acrec("test", "a.case.yaml").Exits(2).Says(want)
	}
}
