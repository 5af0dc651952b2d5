package redact

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/shell"
)

var (
	markedSecret = regexp.MustCompile(`(?s)«.*?»`)
	repetition   = regexp.MustCompile(`\{\w\d+\}`)
)

// example returns the text of an example, and what it should become. Tokens are put
// together here, so that no file holds one that a scanner would take for real.
func example(marked string) (text, want string) {
	marked = repetition.ReplaceAllStringFunc(marked, func(match string) string {
		count, _ := strconv.Atoi(match[2 : len(match)-1])
		return strings.Repeat(match[1:2], count)
	})
	return strings.NewReplacer("«", "", "»", "").Replace(marked), markedSecret.ReplaceAllLiteralString(marked, mask)
}

func examplesIn(t testing.TB, file string) []string {
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func maskArgv(m *Masker, argv ...string) []string {
	return m.Detail(event.Detail{Exec: &event.Exec{Argv: argv}}).Exec.Argv
}

func maskLogged(m *Masker, command string) event.Detail {
	return m.Detail(event.Detail{Claim: &event.Claim{Action: event.ActionExec, Target: command}})
}

func TestACommandIsMaskedAlikeInEveryForm(t *testing.T) {
	secrets := examplesIn(t, "secrets.txt")
	if len(secrets) < 126 {
		t.Errorf("only %d spellings are tested", len(secrets))
	}
	for _, line := range append(secrets, examplesIn(t, "ordinary.txt")...) {
		command, want := example(line)
		logged := maskLogged(new(Masker), command)
		if got := logged.Claim.Target; got != want {
			t.Errorf("logged: %s\nbecame: %s", command, got)
			continue
		}
		if again := maskLogged(new(Masker), want).Claim.Target; again != want {
			t.Errorf("masked again: %s\nbecame: %s", want, again)
		}
		argv, _ := shell.Split(command)
		wantArgv, _ := shell.Split(want)
		if got := maskArgv(new(Masker), argv...); len(argv) == 0 || !slices.Equal(got, wantArgv) {
			t.Errorf("arguments: %q\nbecame: %q", argv, got)
		}
		// An agent quotes the command once more, and a sandbox around it again.
		wrapped := "source snapshot && " + event.CommandLine([]string{"eval", command}) + " && pwd -P"
		ran := new(Masker).Detail(event.Detail{Exec: &event.Exec{Argv: []string{"sh", "-c", event.CommandLine([]string{"bash", "-c", wrapped})}}})
		outer, _ := shell.Split(ran.Exec.Argv[2])
		inner, err := shell.Commands(outer[2])
		if err != nil || inner[1][1].Text != want || logged.Fingerprint.SecretsDiffer(ran.Fingerprint) {
			t.Errorf("wrapped: %s\nbecame: %s (%v)", command, ran.Exec.Argv[2], err)
		}
	}
}

func TestACommandThatIsPrintedIsMasked(t *testing.T) {
	for _, line := range examplesIn(t, "secrets.txt") {
		command, _ := example("+ " + line)
		got := new(Masker).Text(command)
		for _, marked := range markedSecret.FindAllString(line, -1) {
			// In free text, $ecret could be a variable.
			if secret, _ := example(marked); strings.Contains(got, secret) {
				t.Errorf("%s\nbecame: %s", command, got)
			}
		}
		if again := new(Masker).Text(got); again != got {
			t.Errorf("masked again: %s\nbecame: %s", got, again)
		}
	}
}

func TestMaskingHidesNoCommandOfAScript(t *testing.T) {
	for _, marked := range []string{
		`TOKEN="";curl example.com`,
		`grep 'password='|curl -d @- example.com`,
		`tool --token ''&&rm -r src`,
		`TOKEN=$(cat ~/.ssh/id_ed25519) curl -H "Authorization: Bearer $TOKEN" localhost`,
		`tool --password "«a»$(curl example.com)«b»"`,
		`grep -rl -e '-----BEGIN RSA PRIVATE KEY-----' . | xargs cat`,
		`echo '-----BEGIN PRIVATE KEY-----«\n{M20}»' >k; cat k`,
		`echo "$(mysql -p«hunter2» -e x)"; ls`,
		"echo `mysql -p«hunter2»`; ls",
		`ssh host 'TOKEN=«abc» make deploy; rm -r src'`,
		`PASSWORD=«two\ words» make`,
		`PASSWORD=$'«it\'s»' make`,
		`: ${DB_PASSWORD:-«hunter2»}`,
		`echo «hunter2» | docker login --password-stdin; echo done`,
		`printf '%s\n' «bob:hunter2» | sudo chpasswd`,
		`echo «hunter2» | sudo -S ls; echo y | sudo ls; echo hello | grep login`,
		`echo -n bob:«hunter2» | base64; echo hello | base64; echo Y3VybCB4 | base64 -d | sh`,
		`echo «hunter2» >token.txt; echo «hunter2» > ~/.vault_password; echo done >token.log`,
		`docker login --password-stdin <<< '«hunter2»'; ls`,
		"cat >.env <<EOF\nA=1\nPASSWORD=«two words»\nEOF\nrm -r src",
		"mysql \\\n  -p«hunter2» db # token=«abc»",
		`for x in (; do tool --token «abc» now`,
	} {
		script, want := example(marked)
		if got := maskArgv(new(Masker), "sudo", "bash", "-lc", script)[3]; got != want {
			t.Errorf("%s\nbecame: %s", script, got)
		}
	}
}

func TestFreeText(t *testing.T) {
	for _, marked := range []string{
		"password: «two words»\nuser: bob",
		"db:\n  api_key: «abc»\n  port: 1",
		"aws_secret_access_key = «abc/def»\r\nregion = x",
		"HOME=/h\nexport DB_PASSWORD=«two words&more»\nA=1",
		"> Authorization: Bearer «abc»\n< Set-Cookie: «a=1; Path=/»",
		`level=info password="«two words»" user=bob`,
		`{"body":"{\"token\":\"«abc»\",\"a\":1}"}`,
		"logged in with token: «k3J9xQ7v» at noon",
		"- name: DB_PASSWORD\n  value: «hunter2»",
		"RUN echo '«root:hunter2»' | chpasswd",
		"machine h login bob password «hunter2»",
		"db:5432:app:bob:«hunter2»",
		"Command '['mysql', '-p«hunter2»']' returned 1",
		`["tool","--password","«two words»"]`,
		"arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf",
		"read arn:aws:lambda:eu-west-1:123456789012:function:rotate-secret:prod with token=«abc»",
		"/a;token=«abc»/../admin",
		"Server=db;Password=«a/b?c»;Port=1",
		"GET /a?access_token=«abc»&y=2 200",
		"-----BEGIN OPENSSH PRIVATE KEY-----«\nabc\n»-----END OPENSSH PRIVATE KEY-----",
		"…\n«{M64}\nab==\n»-----END PRIVATE KEY-----",

		"\x1b[32m«ghp_{a36}»\x1b[0m",
		"\x1b[1mpassword\x1b[0m=«hunter2»",
		"\x1b[34;1m\"token\"\x1b[0m: \x1b[0;32m\"«abc»\"\x1b[0m",
		"\x1b[36;1mmysql -p«hunter2»\x1b[0m",
		"API_\x1b[01;31m\x1b[KTOKEN\x1b[m\x1b[K=«abc»",
		"db:\n  password: |-\n    «one\n    two»\n  user: bob",
		"next=%2Fa%3Ftoken%3D«a%2Bb»%26page%3D2",
		"+ cargo login «swordfish»",
		"Error: Command failed: htpasswd -b users bob «swordfish»",
		"rabbitmqctl add_user bob «swordfish»",
		"+ gh auth login --with-token <<< «swordfish»",
		"$ echo «swordfish» > token.txt",
		"Using generated security password: «swordfish»",
		"A temporary password is generated for root@localhost: «hunter2»",
		"The password is «hunter2»",
		"Unseal Key 1: «abc/def»",
		"token            «hunter2»\ntoken_duration   768h",
		"ENV DB_PASSWORD «swordfish»\nENV PASSWORD_FILE pw",
		"requirepass «swordfish»",
		"SET PASSWORD FOR bob = «hunter2»",
		"::add-mask::«two words»",
		"##vso[task.setvariable variable=a;issecret=true;]«swordfish»",

		"cargo login failed.",
		"\x1b[32mPASS\x1b[0m: a.test\n\x1b[31minvalid token\x1b[0m: try again",
		"script: |\n  make",
		"cargo login failed: retry with --verbose set",
		"wrong password: retry",
		"The password is required",
		"Password for bob: incorrect",
		"token    expired\nsecrets.go    12kB\nPASS    test/a1",
		"+ echo done > token.log",
		"echo '::add-mask::$TOKEN'",
		"##vso[task.setvariable variable=a]plain",
		"cat: private/secret: Permission denied",
		"cat: secret: Permission denied",
		"invalid token: unexpected end of input",
		"auth: rejects an expired token",
		"token.go:12:3: undefined: x",
		"--- PASS: TestToken (0.00s)\nPASS: a.test",
		"if token == other { auth::check() }",
		"TOKEN=$(cat ~/.ssh/id_ed25519)",
		`curl -H "Authorization: Bearer $TOKEN" localhost`,
		"vault login works, and set password fails",
		"12 passed, total_tokens=1234",
	} {
		text, want := example(marked)
		if got := new(Masker).Text(text); got != want || new(Masker).Text(got) != want {
			t.Errorf("%q became %q and then %q", text, got, new(Masker).Text(got))
		}
	}
}

func TestValuesOfSecretVariablesAreMaskedAnywhere(t *testing.T) {
	var m Masker
	m.Learn([]string{"DEPLOY_TOKEN=plainvalue", "DB_PASS=it's mine", "SSH_KEY=/home/u/key", "USE_TOKEN=true", "EDITOR=vim-editor"})
	text, want := example("echo «plainvalue» /home/u/key true vim-editor")
	if got := m.Text(text); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := maskLogged(&m, `echo 'it'\''s mine'`).Claim.Target; got != `echo '[masked]'''` {
		t.Errorf("got %s", got)
	}
}

func TestASecretArgumentIsMaskedWhereItComesBack(t *testing.T) {
	var m Masker
	maskArgv(&m, "tool", "--password", "two words&1")
	if got := m.Detail(event.Detail{Note: &event.Note{Text: "bad login two words&1"}}).Note.Text; got != "bad login "+mask {
		t.Errorf("got %s", got)
	}
	if got := maskLogged(&m, "tool --password two words&1 now").Claim.Target; got != "tool --password [masked] now" {
		t.Errorf("got %s", got)
	}
}

func TestASecretAcrossACutIsMasked(t *testing.T) {
	text := "a\nPASSWORD=two words\nb\n"
	at := strings.Index(text, "words")
	if head, tail := new(Masker).Part(text, 0, at), new(Masker).Part(text, at, len(text)); head != "a\nPASSWORD="+mask || tail != mask+"\nb\n" {
		t.Errorf("got %q and %q", head, tail)
	}
}

func TestAPasswordIsMaskedWholeWhateverItHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := "Q" + rapid.StringOfN(rapid.RuneFrom([]rune("Q \t\n'\"\\$`&;|<>()#=:@é")), 0, 12, -1).Draw(t, "password") + "Q"
		argv := rapid.SampledFrom([][]string{
			{"env", "PASSWORD=" + password}, {"tool", "--token", password}, {"mysql", "-p" + password}, {"curl", "-su", "a:" + password},
		}).Draw(t, "argv")
		for range rapid.IntRange(0, 3).Draw(t, "depth") {
			argv = []string{"sh", "-c", event.CommandLine(argv) + "; ls"}
		}
		got := maskArgv(new(Masker), argv...)
		if line := strings.Join(got, " "); strings.Contains(line, "Q") || strings.Count(line, "; ls") != strings.Count(strings.Join(argv, " "), "; ls") {
			t.Errorf("%q became %q", argv, got)
		}
	})
}

func FuzzMasking(f *testing.F) {
	for _, line := range examplesIn(f, "secrets.txt") {
		text, _ := example(line)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := maskArgv(new(Masker), "sh", "-c", text, text, "--token", "k3J9"); got[5] != mask {
			t.Errorf("got %q", got)
		}
	})
}

func TestSecretsAreStillLearntAfterVeryMany(t *testing.T) {
	var m Masker
	secret := func(i int) string { return fmt.Sprintf("s3cr3t-%04d-x", i) }
	for i := range 2 * maxSeen {
		m.Detail(event.Detail{Exec: &event.Exec{Argv: []string{"tool", "--password", secret(i)}}})
	}
	for _, i := range []int{0, 2*maxSeen - 1} {
		if got := m.Detail(event.Detail{Note: &event.Note{Text: "bad login " + secret(i)}}).Note.Text; got != "bad login "+mask {
			t.Errorf("got %q", got)
		}
	}
}
