package agents

import (
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/shell"
)

func TestPromptsAreMasked(t *testing.T) {
	const same = ""
	for command, want := range map[string]string{
		`claude -p "fix the build" --model haiku`: `claude -p [masked] --model haiku`,
		`claude hello`:                        `claude [masked]`,
		`claude --new-switch "fix the build"`: `claude --new-switch [masked]`,
		`claude -p "/review the parser" --allowedTools "Bash(git *)" Edit`:         `claude -p [masked] --allowedTools "Bash(git *)" Edit`,
		`claude --append-system-prompt=terse --settings '{"a": 1}'`:                `claude --append-system-prompt=[masked] --settings '{"a": 1}'`,
		`env A=1 npx -y @openai/codex@1 exec -c 'a = "b"' --json go`:               `env A=1 npx -y @openai/codex@1 exec -c 'a = "b"' --json [masked]`,
		`node --max-old-space-size=9 /bin/gemini --prompt=hi -m flash`:             `node --max-old-space-size=9 /bin/gemini --prompt=[masked] -m flash`,
		`node --expose-gc /x/node_modules/@qwen-code/qwen-code/cli.js --prompt=hi`: `node --expose-gc /x/node_modules/@qwen-code/qwen-code/cli.js --prompt=[masked]`,
		`gemini -y fix it`: `gemini -y [masked] [masked]`,
		`sh -c 'cd a && A=1 claude -p "fix the build" | tee log'`: `sh -c 'cd a && A=1 claude -p "[masked]" | tee log'`,
		`sh -c 'claude -p "$(cat task.md)"'`:                      same,
		`claude mcp add notes -- node server.js`:                  same,
		`codex --version`:                                         same,
		`codex --sandbox-policy x -- /bin/bash -c "rm -rf a"`:     same,
		`rm claude notes.txt`:                                     same,
		`git commit -m "ask claude about it"`:                     same,
	} {
		if want == same {
			want = command
		}
		argv, _ := shell.Split(command)
		wanted, _ := shell.Split(want)
		masker := redact.Masker{Prompts: Catalog{}.Prompts()}
		got := masker.Detail(event.Detail{Exec: &event.Exec{Argv: argv}}).Exec.Argv
		if event.CommandLine(got) != event.CommandLine(wanted) || len(got) == 0 {
			t.Errorf("%s\n got %s\nwant %s", command, event.CommandLine(got), want)
		}
	}
}

func TestARunIsNotNamedByItsPrompt(t *testing.T) {
	masker := redact.Masker{Prompts: Catalog{}.Prompts()}
	name := func(prompt string) string {
		argv := []string{"claude", "-p", prompt}
		once := masker.Detail(event.Detail{Start: &event.RunStart{Case: event.CommandLine(argv), Argv: argv}})
		return masker.Detail(once).Start.Case
	}
	const want = "claude -p '[masked]' ["
	if a, b := name("fix the build"), name("write the docs"); a == b || len(a) != len(want+"1234]") || a[:len(want)] != want {
		t.Errorf("the names are %q and %q", a, b)
	}
}

func TestOnlyASessionHasALog(t *testing.T) {
	detector := Catalog{}.Detector(func(name string) string { return name })
	for command, want := range map[string]bool{
		"claude": true, "claude -p -- --help": true, "codex exec go": true, "codex app-server": true, "claude mcp serve": true,
		"claude --version": false, "npx @openai/codex exec --help": false, "gemini -v": false, "codex mcp list": false,
	} {
		argv, _ := shell.Split(command)
		if logs := detector.Session(detector.Recognise(argv), argv, []string{"HOME=/h"}).Logs; len(logs) > 0 != want {
			t.Errorf("%s has the logs %q", command, logs)
		}
	}
}

func TestTheSentencesGivenToAWrapperAreMasked(t *testing.T) {
	for command, want := range map[string]string{
		`sh run.sh fast "fix the build"`: `sh run.sh fast '[masked]'`,
		`/bin/sh -c "make agent"`:        `/bin/sh -c 'make agent'`,
		`make agent "A B"`:               `make agent 'A B'`,
	} {
		argv, _ := shell.Split(command)
		prompts := Catalog{}.Prompts()
		prompts.AddWrapper(argv)
		masker := redact.Masker{Prompts: prompts}
		if got := event.CommandLine(masker.Detail(event.Detail{Exec: &event.Exec{Argv: argv}}).Exec.Argv); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
