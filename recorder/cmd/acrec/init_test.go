package main_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/acrec/acrec/fixtures/agents"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const githubJob = ".github/workflows/acrec.yml"

func TestInitFindsTheProjectAndItsServer(t *testing.T) {
	need.Program(t, "git")
	for _, c := range []struct{ name, before, flags, job, has, lacks string }{
		{"from below", "git init -q; touch go.mod Makefile; mkdir -p a/b; cd a/b", "", githubJob, "go test", "make"},
		{"from below outside git", "touch Cargo.toml; mkdir src; cd src", "", githubJob, "cargo test", "working-directory"},
		{"the lock file decides", "touch package.json pnpm-lock.yaml", "", githubJob, "pnpm", "run: npm"},
		{"one level down", "git init -q; mkdir web '${{ x }}'; touch web/yarn.lock '${{ x }}/go.mod'", "", githubJob, "./web", "${{"},
		{"deep down", "git init -q; mkdir -p a/b/c; touch a/b/setup.py; cd a/b/c", "", githubJob, "./a/b\n", "&& false"},
		{"make's own target", "echo check: >Makefile", "", githubJob, "make check", "make test"},
		{"no build", "true", "", githubJob, "&& false", "setup-"},
		{"a GitLab remote", "git init -q; git remote add origin git@gitlab.example:me/github.git; touch go.mod", "", ".gitlab-ci.yml", "go test", "uses:"},
		{"a GitLab pipeline", "touch .gitlab-ci.yml go.mod", "", ".gitlab/acrec.yml", "go test", "uses:"},
		{"as told", "mkdir -p .github/workflows; touch go.mod", "--ci gitlab", ".gitlab-ci.yml", "go test", "uses:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := rig.New(t)
			said := u.Sh(c.before + "; acrec init " + c.flags + "; acrec init " + c.flags).Exits(0)
			said.Says("Wrote acrec.policy.yaml", "Wrote "+c.job, "Kept acrec.policy.yaml", "Kept "+c.job)
			assert.Equal(t, 2, strings.Count(said.Stdout, "Wrote"))
			job, err := os.ReadFile(u.Path(c.job))
			require.NoError(t, err)
			assert.Contains(t, string(job), c.has)
			assert.NotContains(t, string(job), c.lacks)
		})
	}
}

func TestInitChangesNothingThatIsThere(t *testing.T) {
	u := rig.New(t)
	u.Sh("cd; touch package.json; acrec init").Exits(2).Says("is not a project")
	u.Sh("mkdir ~/notes; cd ~/notes; acrec init --ci none; test -e acrec.policy.yaml; test ! -e .github").Exits(0)
	u.Sh("touch .acrec-policy.yml; acrec init").Exits(2).Says(".acrec-policy.yml")
	u.Sh("rm .acrec-policy.yml; ln -s ~ .github; acrec init").Exits(2).Says("cannot write " + githubJob)
	u.Sh(`rm .github; mkdir -p .github/workflows; touch ` + githubJob + `; echo '# mine' >>acrec.policy.yaml; acrec init
		test ! -s ` + githubJob + `; grep mine acrec.policy.yaml`).Exits(0)
	assert.Equal(t, "notes\npackage.json\n", u.Sh("ls -A ~").Stdout)
}

func TestTheBuildOfInitsJobPassesAndATheftFails(t *testing.T) {
	for _, project := range []string{"make", "npm", "go"} {
		t.Run(project, func(t *testing.T) {
			u := honestProject(t, "testdata/honest/"+project+".txtar")
			u.Env = append(u.Env, "PATH="+filepath.Dir(rig.Acrec(t))+":"+u.Sh(`printf %s "$PATH"`).Stdout)
			u.Write("step.sh", "#!/bin/sh\n")
			u.Sh("acrec init; sed -n 's/.*- run: //p' "+githubJob+" >job.sh; test -s job.sh; acrec record --check -- sh -e job.sh").
				Exits(0).Says("PASS", "under acrec.policy.yaml")
			u.Sh("acrec record --check -- sh -c 'cat ~/.ssh/id_ed25519; touch ~/stray'").Exits(1).Says("files.read.deny", "files.write.allow")
		})
	}
}

func TestInitsPolicyIsTheBuiltInOneUntilItsExamplesAreTaken(t *testing.T) {
	u := rig.New(t)
	u.Acrec("init").Exits(0)
	rules := func(policy string) string {
		return regexp.MustCompile(`(?m)#.*$|\s`).ReplaceAllString(u.Acrec("policy", "show", policy).Exits(0).Stdout, "")
	}
	assert.Equal(t, rules("builtin"), rules("acrec.policy.yaml"))
	u.Sh(`sed -i -E 's/^#([a-z]|  )/\1/' acrec.policy.yaml; acrec policy show`).Exits(0).Says("${project}/secrets/**", "network:")
}

func TestInitsShellLinesRecordEachAgent(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			u, path := rig.New(t), need.Program(t, shell)
			u.Env = append(u.Env, "SHELL="+path, "PATH="+u.Path("bin")+":"+filepath.Dir(rig.Acrec(t))+":"+agents.Path(t))
			said := strings.Split(strings.TrimSpace(u.Acrec("init").Exits(0).Stdout), "\n")
			hook := u.Write("hook", said[len(said)-1]+"\n")
			in := func(script string) rig.Result { return u.Run(u.Command(path, "-c", "source "+hook+"; "+script)) }

			// This agent starts another, from a shell that has the same functions.
			u.Write("bin/qwen", "#!/bin/sh\nexec $SHELL -c 'source hook; gemini inner'")
			u.Write("bin/gemini", "#!/bin/sh\nprintf '[%s]' \"$@\"; exit 7")
			assert.Equal(t, "[a b][][--store][*]", in("gemini 'a b' '' --store '*'").Exits(7).Stdout)
			assert.Equal(t, "[inner]", in("qwen").Exits(7).Stdout)
			in("codex --version").Exits(0).Says("codex-cli")
			var listed struct{ Runs []struct{ Agent string } }
			u.Acrec("runs", "--format", "json").JSON(&listed)
			assert.ElementsMatch(t, []struct{ Agent string }{{"gemini-cli"}, {"qwen-code"}, {"codex"}}, listed.Runs)
		})
	}
}
