package sysmon_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/producers/sysmon"
)

func TestCodexsDaemonIsIdleOnlyBetweenTurns(t *testing.T) {
	const (
		copied          = "/home/u/.codex/packages/app-server-daemon/releases/1/bin/codex"
		daemon, updater = copied + " app-server --managed-daemon", copied + " app-server daemon pid-update-loop"
		session         = "/bin/codex,/bin/node;/lib/codex;"
		began, ended    = `{"payload":{"type":"task_started"}}` + "\n", `{"payload":{"type":"task_complete"}}` + "\n"
	)
	for name, c := range map[string]struct {
		line, log string
		idle      bool
	}{
		"the daemon":               {session + daemon, began + ended, true},
		"its updater":              {session + daemon + ";" + updater, ended, true},
		"in a turn":                {session + daemon, began + ended + began, false},
		"whose output tells of it": {session + daemon, began + strings.ReplaceAll(ended, `"`, `\"`), false},
		"started by a tool call":   {session + "/bin/bash;/w/codex;" + daemon, ended, false},
		"started by an MCP server": {session + "/bin/node;" + daemon, ended, false},
		"left by another command":  {"/bin/make;/w/codex;" + daemon, ended, false},
		"another of its commands":  {session + copied + " exec", ended, false},
	} {
		// Each process is the child of the one before, and the last is this one, which has the log open.
		programs, processes, pid := sysmon.NewPrograms(), strings.Split(c.line, ";"), int32(os.Getpid())
		for i, execs := range processes {
			own := pid + int32(len(processes)-1-i)
			programs.See(new(sample.Fork(own+1, own)))
			for command := range strings.SplitSeq(execs, ",") {
				argv := strings.Fields(command)
				programs.See(new(sample.Exec(own, argv[0], argv...)))
			}
		}
		log, err := os.Create(filepath.Join(t.TempDir(), "rollout-1.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := log.WriteString(c.log); err != nil {
			t.Fatal(err)
		}
		if got := sysmon.IsAgentsDaemon(programs.Survivor(pid)); got != c.idle {
			t.Errorf("%s: idle is %v", name, got)
		}
		log.Close()
	}
}
