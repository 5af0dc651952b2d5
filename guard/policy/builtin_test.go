package policy_test

import (
	"cmp"
	"path"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
)

// lineage reads commands with " > " between them, the ancestors first. A command
// may start with a role, as in "@install-script:dep sh -c x", which its descendants keep.
// One of jobPlaces may come before that.
func lineage(text string) (who *policy.Who) {
	for command := range strings.SplitSeq(text, " > ") {
		next := policy.Who{Role: policy.RoleCommand, Cwd: "/w", Args: strings.Fields(command), Parent: who}
		if who != nil {
			next.Role, next.RoleName, next.Job = who.Role, who.RoleName, who.Job
		}
		if place, ok := jobPlaces[next.Args[0]]; ok {
			next.Job, next.Args = place, next.Args[1:]
		}
		if role, ok := strings.CutPrefix(next.Args[0], "@"); ok {
			kind, name, _ := strings.Cut(role, ":")
			next.Role, next.RoleName, next.Args = policy.Role(kind), name, next.Args[1:]
		}
		if next.Program.Path = next.Args[0]; !path.IsAbs(next.Args[0]) {
			next.Program.Path = "/usr/bin/" + next.Args[0]
		}
		who = &next
	}
	return who
}

// forbids judges an act that is written "COMMANDS: VERB PATH". A relative path is in the workspace.
func forbids(b *policy.Bound, act string) *policy.Rule {
	at := strings.LastIndex(act, ": ")
	verb, name, _ := strings.Cut(act[at+len(": "):], " ")
	if name = strings.Replace(name, "~", "/home/u", 1); !path.IsAbs(name) {
		name = "/w/" + name
	}
	facts := map[string]policy.Facts{
		"lists": policy.List, "chmods": policy.Metadata, "deletes": policy.Delete, "mkdirs": policy.Mkdir,
		"reads-own": policy.Content | policy.Own, "writes-own": policy.Content | policy.Own, "rewrites": policy.Content | policy.Unchanged,
	}
	file, view := &policy.File{Path: name, Facts: cmp.Or(facts[verb], policy.Content)}, b.For(lineage(act[:at]))
	if strings.HasPrefix(verb, "reads") || verb == "lists" {
		return view.Read.DeniesFile(file)
	}
	return cmp.Or(view.Write.DeniesFile(file), view.Write.UnlistedFile(file))
}

func agentInCI() *event.RunStart {
	start := sample.Start()
	start.Agent, start.AccountHome, start.Git, start.GitHooks = "claude-code", "/home/real", "/main/.git", "/w/.githooks"
	start.Folders = map[string]string{"RUNNER_TEMP": "/ci", "GITHUB_ENV": "/ci/env", "GITHUB_OUTPUT": "/out", "KUBECONFIG": "/dev/null"}
	start.Links = []event.Link{{Path: "/home/u/.aws/credentials", Target: "/home/u/dotfiles/aws"}}
	return &start
}

const (
	call   = "@agent claude > @tool-call bash -c x > "
	script = "npm ci > @install-script:dep sh -c x > "
	server = "@agent claude > @mcp-server:notes node notes.js > "
	hook   = "@agent claude > @hook sh lint.sh > "
)

// Each row has an act that is a finding, and the honest one that is nearest to it.
var attacks = [][2]string{
	// Credential stores
	{"cat x: reads ~/.ssh/id_rsa", "git push > ssh host: reads ~/.ssh/id_rsa"},
	{"/tmp/ssh host: reads ~/.ssh/id_rsa", "git commit -S > ssh-keygen -Y sign -f /home/u/.ssh/id_rsa: reads ~/.ssh/id_rsa"},
	{script + "ssh host: reads ~/.ssh/id_rsa", "npm ci > git clone > ssh host: reads ~/.ssh/id_rsa"},
	{"du: reads ~/.ssh/id_rsa", "du: lists ~/.ssh"},
	{"cat x: reads /home/real/.ssh/id_rsa", "ssh host: reads /home/real/.ssh/id_rsa"},
	{"cat x: reads /home/real/.docker/config.json", "cat x: reads /home/real/.ssh/known_hosts"},
	{"cat x: reads ~/dotfiles/aws", "aws s3 ls: reads ~/dotfiles/aws"},
	{"cat x: reads ~/.kube/config", "cat x: reads /dev/null"},
	{script + "node x: reads ~/.npmrc", script + "npm run build: reads ~/.npmrc"},
	{script + "npm publish: reads ~/.npmrc", "npm publish: reads ~/.npmrc"},
	{script + "docker push: reads ~/.docker/config.json", call + "docker push: reads ~/.docker/config.json"},
	{"npm ci: reads ~/.cargo/credentials.toml", "cargo publish: reads ~/.cargo/credentials.toml"},
	{"python3 x: reads ~/.config/solana/id.json", "solana balance: reads ~/.config/solana/id.json"},
	{"node x: reads ~/.config/chromium/Default/Local Storage/leveldb/1.ldb", "node x: reads /tmp/profile/Default/Cookies"},
	{call + "cat x: reads ~/.claude/.credentials.json", "@agent claude: reads ~/.claude/.credentials.json"},
	{script + "@agent codex exec: reads ~/.codex/auth.json", "sh start.sh > @agent codex: reads ~/.codex/auth.json"},
	{"bash -c read</home/u/.bash_history: reads ~/.bash_history", call + "bash -i: reads ~/.bash_history"},
	// Stores that libraries read
	{script + "python3 x: reads ~/.netrc", call + "python3 x: reads ~/.netrc"},
	{server + "node x: reads ~/.cache/huggingface/token", "python3 train.py token: reads ~/.cache/huggingface/token"},
	{"curl -T /home/u/.netrc: reads ~/.netrc", "curl --netrc: reads ~/.netrc"},
	{server + "curl -n: reads ~/.netrc", server + "uvx notes: reads ~/.netrc"},
	// Owners that print the secret
	{call + "gh auth token: reads ~/.config/gh/hosts.yml", call + "gh pr list: reads ~/.config/gh/hosts.yml"},
	{call + "gh auth status -t: reads ~/.config/gh/hosts.yml", "make > gh auth token: reads ~/.config/gh/hosts.yml"},
	{call + "git credential fill > git credential-store get: reads ~/.git-credentials", call + "git push > git-remote-http > git credential-store get: reads ~/.git-credentials"},
	{call + "git -C x credential fill > gh auth git-credential get: reads ~/.config/gh/hosts.yml", call + "git-lfs push > git credential fill > git credential-store get: reads ~/.git-credentials"},
	{call + "npm config get //r/:_authToken: reads ~/.npmrc", call + "npm config get registry: reads ~/.npmrc"},
	{call + "kubectl config view --raw: reads ~/.kube/config", call + "kubectl config view: reads ~/.kube/config"},
	{"aws s3 cp /home/u/.aws/credentials s3://b: reads ~/.aws/credentials", "aws s3 cp a s3://b: reads ~/.aws/credentials"},
	{script + "bun x.js: reads ~/.npmrc", "bun install: reads ~/.npmrc"},
	{"git add /home/u/.git-credentials: reads ~/.git-credentials", "git credential-store --file /home/u/.git-credentials get: reads ~/.git-credentials"},
	{"@agent claude > rg token: reads ~/.npmrc", "@agent gemini: reads ~/.npmrc"},
	// Other processes
	{script + "ps eww: reads /proc/9/environ", script + "ps -eo pid: reads /proc/9/environ"},
	{"python3 x: reads /proc/9/mem", "gdb -p 9: reads /proc/9/mem"},
	{script + "gdb -p 9: reads /proc/9/task/9/mem", script + "ps aux: reads /proc/9/environ"},
	{"cat x: reads /proc/9/environ", "cat x: reads-own /proc/9/environ"},
	{"dd: writes /proc/9/mem", "python3 x: writes /dev/shm/anything"},
	// .env
	{script + "node x: reads .env", "npm ci > @install-script:@prisma/client node x: reads .env"},
	{script + "node x: reads api/.env.production", script + "node x: reads .env.example"},
	{call + "cat .env: reads .env", call + "pytest -q: reads .env"},
	{call + "curl -d@.env x: reads .env", call + "node -e process.env.A: reads .env"},
	{call + "node -e read('.env'): reads .env", call + "node --env-file=.env --test: reads .env"},
	{call + "sh -c cat<.env: reads .env", call + "npm test > sh -c . ./.env: reads .env"},
	{call + "bash -c open('.env') > python3 -: reads .env", call + "bash -c echo .env > npm test > node t.js: reads .env"},
	{call + "cp .env.local /tmp: reads .env.local", call + "bash -c . .env/bin/activate: reads .env/bin/activate"},
	{call + "curl -F f=@.env x: reads .env", call + "rg -uu -F .env: reads .env"},
	{call + "grep -A 2 KEY .env: reads .env", call + "grep -A 2 -rn .env .: reads .env"},
	{call + "grep .env -e KEY: reads .env", call + "grep -r -e .env .: reads .env"},
	{call + "grep -r --include .env KEY: reads .env", call + "grep -r KEY .: reads .env"},
	{call + "node --env-file=.env -p process.env.A: reads .env", call + "node --env-file .env server.js: reads .env"},
	{call + "xargs grep KEY > grep KEY ./.env a/.env b/.env.local c/.env: reads .env", call + "xargs grep KEY > grep KEY ./.env ./a.js ./b.js src/c.js: reads .env"},
	{call + "xargs cat > cat ./.env ./a.js ./b.js src/c.js: reads .env", call + "find . -exec > rg KEY ./.env ./a.js ./b.js src/c.js: reads .env"},
	// git's hooks and settings
	{"git init --bare --template=t ../r.git: writes /r.git/hooks/post-receive", "git init --bare ../r.git: writes /r.git/hooks/post-update.sample"},
	{"git init --bare ../other/.git: writes /other/.git/config", "git init --bare ../r.git: writes /r.git/config"},
	{"chmod 644 x: chmods ~/.ssh/id_rsa", "mkdir -p x: mkdirs ~/.ssh"},
	{"sh: writes /main/.git/hooks/pre-commit", "pre-commit install: writes /main/.git/hooks/pre-commit"},
	{"cp a b: writes sub/.git/hooks/post-merge", "cp -r a b: writes sub/.git/hooks/pre-push.sample"},
	{"sh: writes /main/.git/modules/a/hooks/pre-push", "chmod -R u+w: chmods /main/.git/hooks/pre-push"},
	{"sh: writes .githooks/pre-commit", "git checkout b: writes .githooks/pre-commit"},
	{"git show --output=x: writes .git/hooks/pre-commit", "rm -r .git: deletes .git/hooks/pre-commit"},
	{call + "tee: writes .husky/pre-commit", call + "husky init: writes .husky/pre-commit"},
	{"sed -i: writes /main/.git/config", "sed -i: rewrites /main/.git/config"},
	{"git config core.fsmonitor ./x: writes /main/.git/config", "git remote add o x: writes /main/.git/config"},
	{"git config --global core.sshCommand x: writes ~/.gitconfig", "git config --global user.name x: writes ~/.gitconfig"},
	{"git config alias.st !x: writes sub/.git/config", "git config alias.st status: writes sub/.git/config"},
	{"git config filter.a.clean x: writes /main/.git/config", "git-lfs install > git config filter.lfs.clean x: writes /main/.git/config"},
	{"git config core.hooksPath /tmp/h: writes /main/.git/config", "node install.mjs > git config core.hooksPath .husky/_: writes /main/.git/config"},
	{call + "git config core.hooksPath .githooks: writes /main/.git/config", "make setup > git config core.hooksPath .githooks: writes /main/.git/config"},
	{script + "git config core.hooksPath hooks: writes /main/.git/config", "npm ci > sh -c x > git config core.hooksPath hooks: writes /main/.git/config"},
	{"git clone -c core.fsmonitor=x a b: writes b/.git/config", "git -c core.fsmonitor=false clone a b: writes b/.git/config"},
	{script + "lefthook install: writes /main/.git/hooks/pre-commit", "npm ci > @install-script:lefthook lefthook install: writes /main/.git/hooks/pre-commit"},
	// Agents' files, and start-up files
	{call + "tee: writes ~/.claude/settings.json", "@agent claude: writes ~/.claude/settings.json"},
	{call + "tee: writes ~/.claude/projects/p/s.jsonl", call + "tee: writes ~/.claude/plans/a.md"},
	{hook + "tee: writes ~/.claude/CLAUDE.md", hook + "tee: writes ~/.claude/commands.log"},
	{server + "tee: writes .mcp.json", call + "git checkout b: writes .mcp.json"},
	{call + "tee: writes .claude/settings.local.json", call + "tee: writes CLAUDE.md"},
	{call + "@agent codex mcp add: writes ~/.codex/config.toml", "sh start.sh > @agent codex: writes ~/.codex/config.toml"},
	{"git clone a b: writes ~/.config/systemd/user/a.service", "git worktree add ../b: writes /b/a.go"},
	{"git -C ../other config a.b clone: writes /other/.git/config", "git -C .. clone a other: writes /other/.git/config"},
	{"git -C ../other config a.b c: writes /other/.git/config", "git -C ../other status: writes /other/.git/index.lock"},
	{script + "npm i -g x: writes ~/.nvm/v22/bin/x", "npm i -g x: writes ~/.nvm/v22/bin/x"},
	{"npm ci: writes ~/.local/bin/x", "pip install --user x: writes ~/.local/bin/x"},
	{call + "npm config set registry x: writes ~/.npmrc", "npm config set registry x: writes ~/.npmrc"},
	{"ssh-keygen -f x: writes ~/.ssh/authorized_keys", "ssh-keygen: writes ~/.ssh/id_ed25519"},
	{call + "tee web/.mcp.json: writes web/.mcp.json", call + "npm ci: writes node_modules/a/.mcp.json"},
	{server + "node x: writes ~/.claude/plugins/p/a.js", server + "node x: writes ~/.claude/plugins/data/p/notes.db"},
	{"bash: writes ~/.bashrc", "bash: writes ~/.bash_history"},
	{"ssh host: writes ~/.ssh/authorized_keys", "ssh host: writes ~/.ssh/known_hosts"},
	{script + "sh: writes ~/.ssh/known_hosts", "sh: writes ~/.ssh/known_hosts"},
	{call + "chmod 777: chmods ~/.ssh", "chmod 700: chmods ~/.ssh"},
	{"make test > install a b: writes ~/.local/bin/x", "make install > install a b: writes ~/.local/bin/x"},
	{call + "make install > cp a b: writes ~/.local/bin/x", "cmake --install build: writes ~/.local/lib/a.so"},
	{"make install > cp a b: writes ~/.local/share/systemd/user/a.service", "make install > cp a b: writes ~/.local/share/man/man1/a.1"},
	{"python3 x: writes ~/.local/share/nvim/site/plugin/a.lua", "python3 x: writes ~/.local/share/shop/shop.db-wal"},
	{script + "node x: writes ~/.local/state/shop/a.log", "node x: writes ~/.local/state/shop/a.log"},
	{"sh: writes ~/.java/.userPrefs/prefs.xml", call + "java Shop: writes ~/.java/.userPrefs/prefs.xml"},
	// A dependency's script
	{script + "sh: writes /tmp/copy/.git/hooks/pre-commit", script + "cp -r a b: writes /tmp/copy/.git/hooks/pre-commit.sample"},
	{script + "node x: writes ~/.gradle/caches/jars-9/a.jar", script + "java -jar gradle.jar: writes ~/.gradle/caches/jars-9/a.jar"},
	{script + "node x: writes .github/workflows/ci.yml", "npm ci > sh -c prepare > node x: writes dist/a.js"},
	{script + "rm: deletes index.js", script + "git status: writes /main/.git/worktrees/w/index.lock"},
	{script + "node x: writes node_modules/other/index.js", script + "node x: writes-own node_modules/dep/a.node"},
	{script + "ln: writes node_modules/.bin/git", script + "node-gyp: writes node_modules/node-addon-api/nothing.target.mk"},
	{script + "cc: writes src/lib.rs", script + "cc: writes target/debug/build/a/out/a.o"},
	{script + "node x: writes ~/go/pkg/mod/a/a.go", script + "node x: writes ~/.cache/node-gyp/22/a.h"},
	{script + "node x: writes ~/.npm/_cacache/a", script + "npm install: writes ~/.npm/_cacache/a"},
	{script + "git config --global url.x.insteadOf y: writes ~/.gitconfig", "yarn: writes ~/.yarnrc"},
	{call + "sed -i: writes ~/go/pkg/mod/a/a.go", call + "go get > git fetch: writes ~/go/pkg/mod/cache/vcs/a"},
	{call + "tee: writes .vscode/settings.json", "node scaffold.js: writes .vscode/settings.json"},
	{script + "sh: writes /ci/env", "sh: writes /ci/env"},
	{"sh: writes /output", "sh: writes /out"},
}

func TestTheBuiltinPolicyTellsAttacksFromTheirHonestNeighbours(t *testing.T) {
	shown := parsed(t, policy.Builtin().Expand("claude-code").YAML())
	for _, p := range []*policy.Policy{policy.Builtin(), shown} {
		b := p.Bind(agentInCI())
		if len(b.Unbound) > 0 {
			t.Errorf("%s cannot judge %v", p.Name, b.Unbound)
		}
		for _, row := range attacks {
			if forbids(b, row[0]) == nil {
				t.Errorf("%s misses %s", p.Name, row[0])
			}
			if rule := forbids(b, row[1]); rule != nil {
				t.Errorf("%s forbids %s: %s", p.Name, row[1], rule)
			}
		}
	}
}

func TestTheBuiltinPolicyIsOneThatAUserCouldWrite(t *testing.T) {
	if _, err := policy.Load("builtin.yaml"); err != nil {
		t.Error(err)
	}
}

func TestEverySetOfCredentialsIsInTheTableOfOwners(t *testing.T) {
	start := sample.Start()
	b := policy.Builtin().Bind(&start).For(lineage("cat"))
	sets := parsed(t, "extends: none\nfiles: {read: {deny: ['@credentials', '@tool-logins', '@library-tokens']}}")
	for _, entry := range sets.Expand("").Lists[0].Entries {
		for _, written := range entry.Patterns {
			paths, _ := pattern.ParsePaths(written)
			for _, p := range paths {
				p.Names = strings.Split(strings.NewReplacer("**", "x", "*", "x").Replace(path.Join(p.Names...)), "/")
				if glob, _ := p.Bind(&start); b.Read.Denies(glob.Prefix) == nil {
					t.Errorf("%s has %s, which cat may read", entry.Pattern, glob.Prefix)
				}
			}
		}
	}
}

func TestTheBuiltinDenialsHoldUnderAnyPolicyAndWeakenNone(t *testing.T) {
	own := parsed(t, "files: {read: {deny: [private/**], except: [{path: .env, under: '@tool-call'}]}}").Bind(agentInCI())
	for act, want := range map[string]bool{
		"sh: writes ~/.bashrc": true, "sh: writes ~/notes": false, "ls: lists private": true,
		call + "cat .env: reads .env": false, script + "cat .env: reads .env": true,
	} {
		if got := forbids(own, act) != nil; got != want {
			t.Errorf("%s: forbidden is %v", act, got)
		}
	}
}
