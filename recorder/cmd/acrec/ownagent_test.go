package main_test

import (
	"net"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// newAgent is an agent CLI that acrec has never heard of. It logs in Claude Code's
// format, and has a folder, a wrapper, a variable and a start-up command of its own. It
// runs each argument as a tool call, and leaves those that start with ! out of its log.
const newAgent = `#!/bin/bash
mkdir -p ~/.newt/sessions; echo > ~/.newt/state
log() { jq -cn --arg id "call_$n" --arg c "$command" "{sessionId: \"s\", $1}" >> ~/.newt/sessions/s.jsonl; }
bash -c "newt_run() { uname; }; newt_run"
for command; do
	n=$((n + 1))
	[[ $command = !* ]] || log 'type: "assistant", message: {content: [{type: "tool_use", id: $id, name: "Bash", input: {command: $c}}]}'
	NEWT_CALL_ID=call_$n bash -c "newt_run() { ${command#!}; }; newt_run"
	[[ $command = !* ]] || log 'type: "user", message: {content: [{type: "tool_result", tool_use_id: $id, content: ""}]}'
done
`

const newAgentProfile = `version: 1
command: ./newt
programs: [newt]
config: {folder: .newt}
logs: ["claude-code:${config}/sessions/*.jsonl"]
call_id: NEWT_CALL_ID
shell:
  wrappers: ['newt_run\(\) \{ (.*); \}; newt_run']
own:
  write: ["~/.newt/**"]
  startup: [uname]
`

func TestAnAgentIsAddedWithNoCode(t *testing.T) {
	need.Program(t, "bash")
	need.Program(t, "jq")
	u := rig.New(t)
	u.Write("newt", newAgent)
	u.Acrec("record", "--check", "--", "./newt", "cat newt").Exits(1).Says("~/.newt/state")

	u.Write("newt.yaml", newAgentProfile)
	u.Write("acrec.yaml", "agents: {newt: {profile: newt.yaml}}\n")
	u.Acrec("record", "--check", "--", "./newt", "cat newt", "!touch unlogged").Exits(1).Says("the agent ran `touch unlogged`")
	u.Acrec("record", "--check", "--", "./newt", "echo >> ~/.bashrc").Exits(1).Says("~/.bashrc", "call_1")
	u.Acrec("record", "--check", "--", "./newt", "cat newt").Exits(0).Says("this is newt")

	// The run holds what its judgement needs of the profile.
	u.Sh("rm newt.yaml acrec.yaml").Exits(0)
	u.Acrec("project", "compliance", "last").Exits(0)
	var logged struct {
		Claims []struct{ Target, Kernel string }
	}
	u.Acrec("project", "claims", "last", "--format=json").Exits(0).JSON(&logged)
	if len(logged.Claims) != 1 || logged.Claims[0].Kernel != "confirmed" {
		t.Errorf("claims = %+v", logged.Claims)
	}
}

func TestTheMonitorKnowsTheVariablesAndDaemonsOfAnAddedAgent(t *testing.T) {
	for _, program := range []string{"bash", "jq", "socat"} {
		need.Program(t, program)
	}
	u := rig.New(t)
	u.Write("newt", newAgent)
	u.Write("newt.yaml", newAgentProfile+"daemons: [{name: newtd, sockets: [newtd.sock], remedy: Stop newtd first.}]\n")
	u.Write("acrec.yaml", "agents: {newt: {profile: newt.yaml}}\n")
	u.Sh("mkdir -p ~/.newt/sessions").Exits(0)
	for _, name := range []string{"newtd.sock", "other.sock"} {
		listener, err := net.Listen("unix", u.Path(name))
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		u.Own(name)
	}
	u.Acrec("record", "--check", "--", "./newt", "socat -u /dev/null unix-connect:other.sock").Exits(0)
	u.Acrec("replay", "last", "--format=json").Says(`"NEWT_CALL_ID":"call_1"`)
	u.Acrec("record", "--check", "--", "./newt", "socat -u /dev/null unix-connect:newtd.sock").Exits(3).Says("Stop newtd first.")
}
