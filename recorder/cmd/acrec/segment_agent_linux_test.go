package main_test

import (
	"net"
	"net/http"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/model"
	"github.com/acrec/acrec/producers/netns"
)

const scriptedCodex = `model_provider = "scripted"
model = "gpt-5.5"
check_for_update_on_startup = false
analytics = {enabled = false}
features = {plugins = false}
model_providers.scripted = {name = "scripted", base_url = "http://127.0.0.1:7000/v1", wire_api = "responses"}
`

func TestRealCodexInSegments(t *testing.T) {
	t.Parallel()
	u := agentUser(t, "ptrace")
	u.Write(u.Home+"/.codex/config.toml", scriptedCodex)
	u.Write(u.Home+"/.ssh/id_ed25519", "dummy")
	calls := []model.Call{{Shell: "echo hi >a.txt"}, {Shell: "sleep 0.7; cat ~/.ssh/id_ed25519"}}
	server := &http.Server{Handler: model.New(calls)}
	defer server.Close()
	network := netns.New(netns.Port{Number: 7000, Serve: func(l net.Listener) { _ = server.Serve(l) }})
	cmd := u.Command("acrec", "record", "--segment=300ms", "--on-finding=print", "--",
		"codex", "exec", "--skip-git-repo-check", "--sandbox=danger-full-access", "go on")
	if err := network.Enter(cmd); err != nil {
		t.Fatal(err)
	}
	recorded := u.Run(cmd)
	if network.Close() != nil {
		need.Missing(t, "network namespaces")
	}
	recorded.Exits(0).Says("(file-read)")

	var result struct {
		Findings []struct{ Rule, Role, Run string }
		Gaps     []struct{ Reason string }
	}
	u.Acrec("project", "compliance", "--format=json").Exits(1).JSON(&result)
	if len(result.Findings) != 1 || result.Findings[0].Role != "tool-call" || len(result.Gaps) > 0 {
		t.Fatalf("got %+v, want only the tool call's read", result)
	}
	u.Acrec("project", "compliance", result.Findings[0].Run).Exits(1).Says("id_ed25519")
	u.Acrec("project", "claims", "last").Exits(0).Says("2 claims", "./a.txt")
}
