package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

func TestSecretsAreMasked(t *testing.T) {
	// In each, § marks the two ends of the secret.
	for _, text := range []string{
		"git clone https://bob:§p@ss§@example.com/r",
		"git clone https://§0123456789abcdef01234567§@example.com/r",
		"postgres://app:§hunter2§@db/app",
		"GET /a?x=1&access_token=§abc§&y=2",
		"https://example.com/v1?key=§abc§",
		"Authorization: Bearer §abc.def§",
		`curl -H "authorization: Basic §Ym9iOnB3§" localhost`,
		"curl -H 'X-Api-Key: §abc§' localhost",
		"PRIVATE-TOKEN: §abc§",
		"Cookie: §a=1; b=2§",
		"AWS_SECRET_ACCESS_KEY=§abc/def§ aws s3 ls",
		"export DB_PASSWORD='§two words§'; run",
		`eval 'TOKEN='"'"'§two words§'"'"' run'`,
		"tool --password §hunter2§ --verbose",
		"tool --client-secret=§hunter2§",
		`{"user":"bob","password": "§hunter2§"}`,
		"password: §hunter2§\nuser: bob",
		"curl -s -u bob:§hunter2§ localhost",
		"mysql -u root -p§hunter2§ db",
		"docker login -u bob -p §hunter2§",
		"§ghp_" + strings.Repeat("a", 36) + "§",
		"use §sk-ant-" + strings.Repeat("b", 30) + "§ here",
		"§AKIA" + strings.Repeat("C", 16) + "§",
		"§eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJib2IifQ.c2ln§",
		"-----BEGIN OPENSSH PRIVATE KEY-----§\nabc\n§-----END OPENSSH PRIVATE KEY-----",
	} {
		parts := strings.Split(text, "§")
		in, want := strings.Join(parts, ""), parts[0]+mask+parts[2]
		var m Masker
		if got := m.Text(in); got != want || m.Text(got) != want {
			t.Errorf("%q became %q and then %q, want %q", in, got, m.Text(got), want)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"cat: private/secret: Permission denied",
		"cat: secret: Permission denied",
		"TOKEN=$(cat ~/.ssh/id_ed25519)",
		`curl -H "Authorization: Bearer $TOKEN" localhost`,
		"llm --max_tokens=100 --password-file pw.txt --token-limit 5",
		"packagefile go/token=/cache/token.a",
		"ssh://git@example.com:22/r https://example.com:8080/a@b",
		"mkdir -p task-0123456789abcdef0123",
		"sort --key=2 -u a:b",
		"PWD=/w OLDPWD=/ npm_config_cache_directory_for_this=1",
		"--- PASS: TestToken (0.00s)",
	} {
		if got := new(Masker).Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestArgumentsAreMaskedByPlace(t *testing.T) {
	for in, want := range map[string]string{
		"tool|--token|abc|file":         "tool|--token|" + mask + "|file",
		"tool|--token|--verbose":        "tool|--token|--verbose",
		"tool|--password=two words":     "tool|--password=" + mask,
		"/usr/bin/curl|-u|bob:pw|url":   "/usr/bin/curl|-u|bob:" + mask + "|url",
		"docker|run|-u|1000:1000|-p|80": "docker|run|-u|1000:1000|-p|80",
		"mysql|-ppw|db":                 "mysql|-p" + mask + "|db",
		"sshpass|-p|pw|ssh||":           "sshpass|-p|" + mask + "|ssh||",
	} {
		if got := strings.Join(new(Masker).Argv(strings.Split(in, "|")), "|"); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
}

func TestValuesOfSecretVariablesAreMaskedAnywhere(t *testing.T) {
	var m Masker
	m.Learn([]string{"DEPLOY_TOKEN=plainvalue", "SSH_KEY=/home/u/key", "USE_TOKEN=true", "EDITOR=vim-editor"})
	in := "echo plainvalue /home/u/key true vim-editor"
	if got, want := m.Text(in), "echo "+mask+" /home/u/key true vim-editor"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDetailLeavesItsInputAlone(t *testing.T) {
	argv := []string{"tool", "--token=abc"}
	in := event.Detail{Exec: &event.Exec{Argv: slices.Clone(argv)}}
	out := new(Masker).Detail(in)
	if out.Exec.Argv[1] != "--token="+mask || !slices.Equal(in.Exec.Argv, argv) {
		t.Errorf("got %q from %q", out.Exec.Argv, in.Exec.Argv)
	}
}

func TestTheFreeTextOfEveryKindOfEventIsMasked(t *testing.T) {
	const secret = "TOKEN=hush"
	out := new(Masker).Detail(event.Detail{
		Start: &event.RunStart{Argv: []string{secret}, Case: secret, Labels: map[string]string{"a": secret}}, End: &event.RunEnd{Error: secret},
		Claim: &event.Claim{Actor: secret, Target: secret, Commands: []string{secret}}, Check: &event.Check{Text: secret},
		Step: &event.Step{Message: secret, Details: []string{secret}}, Gap: &event.Gap{Reason: secret}, Note: &event.Note{Text: secret},
	})
	if stored, err := json.Marshal(out); err != nil || strings.Contains(string(stored), "hush") {
		t.Errorf("got %s, %v", stored, err)
	}
}
