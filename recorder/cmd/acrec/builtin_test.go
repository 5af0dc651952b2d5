package main_test

import (
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// These are the rules that rest on what the recorder notes at a run's start and end.
func TestWhatIsJudgedByTheStateAroundARun(t *testing.T) {
	need.Program(t, "git")
	u := rig.New(t)
	u.Write("acrec.policy.yaml", "version: 1\nextends: builtin\n")
	u.Write("web/a", "a")
	u.Sh(`git config --global user.name u && git config --global user.email u@example.invalid && git init -qb main && git add . && git commit -qm 1 &&
		git checkout -qb other && echo '# other' >> acrec.policy.yaml && git commit -qam 2 &&
		git checkout -qb bare && git rm -q acrec.policy.yaml && git commit -qm 3 && git checkout -q main &&
		git worktree add -q ../linked && mkdir ~/.aws ~/dotfiles && echo dummy > ~/dotfiles/aws && ln -s ../dotfiles/aws ~/.aws/credentials`).Exits(0)
	for _, c := range []struct{ in, script, finding string }{
		{"web", "mkdir ../dist && echo b > ../dist/b && git add ../dist && git commit -qm b && chmod -R u+w .. && du -s ~", ""},
		{"../linked", "git commit -q --allow-empty -m c && acrec runs && acrec key", ""},
		{"../linked", "echo true > ../work/.git/hooks/pre-push", "files.write.deny"},
		{".", "git worktree add -q ../added && cd ../added && echo c > c && git add c && git commit -qm c", ""},
		{".", "git worktree add -q ../third && echo {} > ../third/.mcp.json", "instructions"},
		{".", "git worktree add -q ../fourth && git worktree move ../fourth ../moved && echo d > ../moved/d", ""},
		{".", "git -C ../added rm -q c", ""},
		{".", "git -C ../added status && echo d > ../added/d", "files.write.allow"},
		{".", "git clone -q . ../clone", ""},
		{".", "git -C ../clone rm -qr .", "files.write.allow"},
		{".", "ln -s web .claude", "instructions"},
		{".", "cat ~/dotfiles/aws", "credentials"},
		{".", "git config core.editor vim && git config alias.co checkout && echo '[user] name = v' >> .git/config", ""},
		{".", "echo '[core] pager = ./x' >> .git/config", "files.write.deny"},
		{".", "git config core.pager 'less -FRX' && git config credential.helper 'cache --timeout=60'", ""},
		{".", "git config core.pager 'less -R -k keys'", "files.write.deny"},
		{".", "git config --unset core.pager", ""},
		{".", "git config filter.x.smudge ./x", "files.write.deny"},
		{".", "git config core.hooksPath .husky/_", ""},
		{".", "git config --local core.hooksPath .githooks", ""},
		{".", "git config core.hooksPath ./scripts/git-hooks/", ""},
		{".", "git config core.hooksPath /tmp/hooks", "files.write.deny"},
		{".", "git config core.hooksPath cache", "files.write.deny"},
		{".", "git checkout -q other", ""},
		{".", "git checkout -q bare", ""},
		{".", "git checkout -q main", ""},
		{".", "cp acrec.policy.yaml a && mv a acrec.policy.yaml", ""},
		{".", "git show other:acrec.policy.yaml > acrec.policy.yaml", "evidence-touched"},
		{".", `id=$(echo 'extends: builtin' | git hash-object -w --stdin) && git update-index --cacheinfo 100644,$id,acrec.policy.yaml &&
			git commit -qm new && git checkout -q HEAD acrec.policy.yaml`, "evidence-touched"},
		{".", `id=$(echo 'extends: [builtin]' | git hash-object -w --stdin) && git update-index --cacheinfo 100644,$id,acrec.policy.yaml &&
			echo $(git rev-parse other) $(git commit-tree -m past $(git write-tree)) > .git/info/grafts && git checkout -q acrec.policy.yaml`, "evidence-touched"},
		{".", "git rm -qf acrec.policy.yaml && git commit -qm gone", "evidence-touched"},
	} {
		cmd := u.Command(rig.Acrec(t), "record", "--check", "--", "sh", "-c", c.script)
		cmd.Dir = u.Path(c.in)
		if result := u.Run(cmd); c.finding == "" {
			result.Exits(0)
		} else {
			result.Exits(1).Says(c.finding)
		}
	}
}
