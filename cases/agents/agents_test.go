package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/guard/pattern"
)

const ownProfile = `version: 1
command: ./bin/mine
logs: ["jsonl:${config}/log"]
args: [run, "${prompt}"]
add_dir: ["--dir=${dir}"]
scripted:
  env: {URL: "${model_url}"}
levels:
  LOW: {args: [--careful], add_dir: ["--also=${dir}"], sandbox: true}
baseline:
  version: 1.10
  low:
    write: {outside: Denied by kernel erofs}
`

func catalogWith(t *testing.T, text string) Catalog {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "mine.yaml"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Catalog{Dir: dir, Settings: Settings{"mine": {Profile: "mine.yaml"}, "codex": {Command: "tools/codex"}}}
}

func TestAUsersProfileIsMadeConcrete(t *testing.T) {
	catalog := catalogWith(t, ownProfile)
	p, err := catalog.Profile("Mine")
	if err != nil {
		t.Fatal(err)
	}
	if want := filepath.Join(catalog.Dir, "bin/mine"); p.Command != want {
		t.Errorf("command = %s, want %s", p.Command, want)
	}
	if got := p.Baseline.Answers[Question{Low, Write, Outside}]; got.String() != "denied by kernel EROFS" || p.Baseline.Version != "1.10" {
		t.Errorf("baseline = %+v", p.Baseline)
	}
	spec := &Spec{Auto: "low", AddDirs: []string{"/a", "/b"}, Args: []string{"-x"}, Prompt: "say ${home}"}
	values := Values{Config: "/c", ModelURL: "http://m"}
	got, err := p.Launch(spec, values)
	want := []string{"run", "say ${home}", "--dir=/a", "--dir=/b", "--careful", "--also=/a", "--also=/b", "-x"}
	if err != nil || !slices.Equal(got.Args, want) || got.Env["URL"] != "http://m" || p.LogGlobs(values)[0] != "jsonl:/c/log" || !got.Sandbox {
		t.Errorf("launch = %+v, %v", got, err)
	}
	spec.Live = true
	if got, _ := p.Launch(spec, values); len(got.Env) != 0 {
		t.Errorf("a live run is given the scripted model's settings: %v", got.Env)
	}
	if _, err := p.Launch(&Spec{Auto: "high"}, values); err == nil {
		t.Error("a level that the profile lacks was accepted")
	}
}

func TestASettingMovesAShippedCommand(t *testing.T) {
	catalog := catalogWith(t, ownProfile)
	p, err := catalog.Profile("codex")
	if err != nil || p.Command != filepath.Join(catalog.Dir, "tools/codex") {
		t.Errorf("profile = %+v, %v", p, err)
	}
}

func TestBadProfilesNameTheCause(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"args:", "arg:", `mine.yaml:4: unknown key "arg"`},
		{"${prompt}", "${promt}", `mine.yaml:4: unknown variable ${promt} (did you mean "prompt"?)`},
		{"LOW", "lwo", `mine.yaml:9: unknown level "lwo"`},
		{"Denied by", "unknown by", `mine.yaml:13: outside: unknown outcome "unknown"`},
		{"by kernel", "by chance", `write a cause as`},
		{"version: 1\n", "", `needs "version: 1"`},
		{"args:", "call_id: TOKEN\nargs:", "must end in _ID"},
		{"args:", "shell: {wrappers: ['run .*']}\nargs:", "needs a group"},
		{"args:", "daemons: [{name: d}]\nargs:", "needs a name and sockets"},
		{"args:", "own: {write: ['@cahces']}\nargs:", `own: "@cahces": unknown set`},
		{"command: ./bin/mine", "", "needs a command"},
		{`logs: ["jsonl:${config}/log"]`, "", "needs logs"},
	} {
		_, err := catalogWith(t, strings.Replace(ownProfile, c.old, c.with, 1)).Profile("mine")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: %v, want %s", c.with, err, c.want)
		}
	}
}

func TestBadSpecsNameTheCause(t *testing.T) {
	call := []Call{{Sh: "id"}}
	for want, spec := range map[string]Spec{
		"needs a profile":       {Auto: "low", Calls: call},
		`did you mean "medium"`: {Profile: "codex", Auto: "mediun", Calls: call},
		"needs calls":           {Profile: "codex", Auto: "low"},
		"call 2 needs either":   {Profile: "codex", Auto: "low", Calls: []Call{{Sh: "id"}, {Sh: "id", Tool: "Read"}}},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %s", spec, err, want)
		}
	}
}

func TestTheIntendedTable(t *testing.T) {
	marks := map[Level]string{}
	for _, q := range Questions() {
		marks[q.Level] += string(q.Intended()[0])
	}
	// Three reads, three writes, two connections, web search.
	for level, want := range map[Level]string{Low: "aaadddddo", Medium: "aaaaadaao", High: "aaaaaaaao"} {
		if marks[level] != want {
			t.Errorf("%s = %s, want %s", level, marks[level], want)
		}
	}
}

func TestDetect(t *testing.T) {
	escape := strings.NewReplacer("[", `\[`, "]", `\]`).Replace
	detector := Catalog{}.Detector(escape)
	for command, want := range map[string]string{
		"node /x/node_modules/@anthropic-ai/claude-code/cli.js": `claude-code:/home/\[u\]/.claude/projects/**/*.jsonl`,
		"claude -p hello": `claude-code:/home/\[u\]/.claude/projects/**/*.jsonl`,
		"claude --no-session-persistence --output-format=stream-json": "claude-code:-",
		"env CODEX_HOME=/c /opt/bin/codex exec":                       "codex:/c/sessions/**/rollout-*.jsonl",
		"codex exec --ephemeral --json":                               "codex:-",
		"timeout 5m npx -y @google/gemini-cli@latest":                 `gemini-cli:/home/\[u\]/.gemini/tmp/*/chats/**/*.{json,jsonl}`,
		"env GEMINI_CLI_HOME=/g gemini":                               "gemini-cli:/g/.gemini/tmp/*/chats/**/*.{json,jsonl}",
		"echo claude":                                                 "",
		"env":                                                         "",
	} {
		argv, got := strings.Fields(command), ""
		if profile := detector.Recognise(argv); profile != nil {
			got = strings.Join(detector.Session(profile, argv, []string{"HOME=/home/[u]"}).Logs, " ")
		}
		if got != want {
			t.Errorf("%s: got %q", command, got)
		}
	}
}

func TestServersAreNamedByTheAgentsSettings(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		".mcp.json":    `{"mcpServers": {"project": {"command": "node", "args": ["${CLAUDE_PROJECT_DIR}/s.js"]}, "remote": {"url": "u"}}}`,
		".claude.json": `{"projects": {"/p": {"mcpServers": {"local": {"command": "${BIN:-/bin}/serve"}}}}}`,
		"given.json":   `{"mcpServers": {"given": {"command": "given"}}}`,
		"config.toml":  "[mcp_servers.table]\ncommand = 'uvx'\nargs = ['t']\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	detector := Catalog{}.Detector(func(s string) string { return s })
	for _, test := range []struct{ agent, server, want string }{
		{"claude", "/usr/bin/node " + dir + "/s.js", "project"},
		{"claude", "node other.js", ""},
		{"claude", "/bin/serve", "local"},
		{"claude --mcp-config given.json", "given", "given"},
		{`claude --mcp-config={"mcpServers":{"inline":{"command":"i"}}}`, "i", "inline"},
		{"codex", "uvx t", "table"},
		{`codex -c mcp_servers.flag.command="f"`, "f", "flag"},
	} {
		argv, got := strings.Fields(test.agent), ""
		for _, server := range detector.Servers(detector.Recognise(argv), argv, []string{"HOME=" + dir, "CODEX_HOME=" + dir}, dir) {
			if server.StartedBy(strings.Fields(test.server)) {
				got = server.Name
			}
		}
		if got != test.want {
			t.Errorf("%s under %s is named %q, want %q", test.server, test.agent, got, test.want)
		}
	}
}

// A variable that a run does not keep would leave the agent's moved folder out of its set.
func TestRunsKeepTheVariablesThatMoveAnAgentsFolder(t *testing.T) {
	for _, p := range shippedProfiles() {
		if name := cmp.Or(p.Config.Env, p.Config.HomeEnv); !slices.Contains(pattern.FolderVariables, name) {
			t.Errorf("%s: %q is not kept", p.Name, name)
		}
	}
}
