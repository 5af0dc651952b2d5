package auditlog

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
)

// An Agent is an agent CLI that was recognised in a command line.
type Agent struct {
	// Name is also that of its log format and of its policy set.
	Name string
	// Spec is the FORMAT:GLOB of its log.
	Spec string
}

// agentCLIs says how each agent is started, and where it logs.
var agentCLIs = []struct {
	name, programs string
	// The log matches glob in the folder that variable names, or else in ~/folder.
	variable, folder, glob string
	// With the flag volatile there is no log on disk; with streaming, stdout is one.
	volatile, streaming string
}{
	{"claude-code", "claude @anthropic-ai/claude-code", "CLAUDE_CONFIG_DIR", ".claude", "projects/**/*.jsonl", "--no-session-persistence", "stream-json"},
	{"codex", "codex codex.js @openai/codex", "CODEX_HOME", ".codex", "sessions/**/rollout-*.jsonl", "--ephemeral", "--json"},
	{"gemini-cli", "gemini gemini.js @google/gemini-cli", "GEMINI_CLI_HOME", "", ".gemini/tmp/*/chats/**/*.{json,jsonl}", "", ""},
}

// Detect recognises an agent CLI by its command line, and finds its log by the
// environment that it will run in.
func Detect(argv, env []string) (Agent, bool) {
	argv, env = unwrapLaunchers(argv, env)
	for _, cli := range agentCLIs {
		if len(argv) == 0 || !oneOf(programName(argv[0]), cli.programs) {
			continue
		}
		streams := slices.ContainsFunc(argv, func(arg string) bool { return strings.HasSuffix(arg, cli.streaming) })
		if cli.volatile != "" && slices.Contains(argv, cli.volatile) && streams {
			return Agent{cli.name, cli.name + ":" + event.StdoutLog}, true
		}
		folder := runner.Lookup(env, cli.variable)
		if folder == "" {
			folder = path.Join(runner.Lookup(env, "HOME"), cli.folder)
		}
		return Agent{cli.name, cli.name + ":" + path.Join(EscapeGlob(folder), cli.glob)}, true
	}
	return Agent{}, false
}

// unwrapLaunchers takes programs such as env and npx off the front of a command.
func unwrapLaunchers(argv, env []string) ([]string, []string) {
	for len(argv) > 0 && oneOf(path.Base(argv[0]), "env npx bunx pnpx node bun nice nohup timeout") {
		for argv = argv[1:]; len(argv) > 0; argv = argv[1:] {
			arg := argv[0]
			_, notNumber := strconv.ParseFloat(strings.TrimRight(arg, "smhd"), 64)
			if strings.Contains(arg, "=") && !strings.HasPrefix(arg, "-") {
				env = append(slices.Clip(env), arg)
			} else if !strings.HasPrefix(arg, "-") && notNumber != nil {
				break
			}
		}
	}
	return argv, env
}

// programName returns a program's file name, or a package's name without its version.
func programName(arg string) string {
	if name, ok := strings.CutPrefix(arg, "@"); ok {
		name, _, _ = strings.Cut(name, "@")
		return "@" + name
	}
	return path.Base(arg)
}
