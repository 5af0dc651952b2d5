package main_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/rig"
)

// hubAndMachines starts a hub on loopback, and enrolls a machine of each name.
func hubAndMachines(t *testing.T, names ...string) (admin *hubHost, server *hubProcess, address string, machines []*hubHost) {
	t.Parallel()
	admin = newHubHost(t, rig.New(t), "admin")
	admin.acrec("hub", "init", "hub").Exits(0)
	for _, name := range names {
		machines = append(machines, newHubHost(t, rig.New(t), name))
	}
	admin.enroll(machines...)
	server, address = admin.serve("127.0.0.1:0")
	return admin, server, address, machines
}

func TestHubGivesTheSameBytesAsTheFiles(t *testing.T) {
	_, _, address, m := hubAndMachines(t, "a", "b", "judge")
	a, b, judge := m[0], m[1], m[2]
	safe := "version: 1\nname: is-safe\nrun: grep safe ${project}/config\nfixes: [SEC-1]\nexpect:\n  - exit: 0\n"
	a.Write("config", "safe")
	b.Write("config", "open")
	for _, h := range m {
		h.Write("c.case.yaml", safe)
		h.Write("acrec.fixes.yaml", "version: 1\nfixes:\n  - {id: SEC-1, title: Unsafe default}\n")
	}
	a.acrec("test", "c.case.yaml").Exits(0)
	b.acrec("test", "c.case.yaml").Exits(1)
	files := []string{"--trust", a.publicKey(), "--trust", b.publicKey()}
	for _, h := range m[:2] {
		h.via(address, "push").Exits(0).Says("pushed 1 run")
		files = append(files, judge.Write(h.name+".acrec", h.acrec("export", "-o", "-").Exits(0).Stdout))
	}

	for verb, code := range map[string]int{
		"verify": 0, "replay": 0, "project compliance": 0, "project claims": -1, "project flows": 0,
		"project verdicts": 1, "project fixes": 1, "project matrix": -1, "project costs": -1,
	} {
		for _, format := range []string{"table", "json"} {
			if verb == "verify" && format == "json" {
				continue // it says where each run was read from
			}
			local := judge.acrec(append(append(strings.Fields(verb), "--format", format), files...)...)
			if code >= 0 {
				local.Exits(code)
			}
			if remote := judge.via(address, verb, "--all", "--format", format).Exits(local.Code); remote.Stdout != local.Stdout || local.Code == 2 {
				t.Errorf("%s from the hub:\n%s\nfrom files:\n%s%s", verb, remote.Stdout, local.Stdout, local.Stderr)
			}
		}
	}

	var verdicts struct {
		Cases []struct{ Host, Verdict string }
	}
	judge.via(address, "project verdicts", "--format", "json").Exits(1).JSON(&verdicts)
	byHost := map[string]string{}
	for _, c := range verdicts.Cases {
		byHost[c.Host] = c.Verdict
	}
	if len(byHost) != 2 || byHost["a"] != "pass" || byHost["b"] != "fail" {
		t.Errorf("got the verdicts %v, want a pass on a and a failure on b", byHost)
	}
	judge.via(address, "project verdicts", "--host", "a").Exits(0)
}

func TestHubShowsARunWhileItIsRecorded(t *testing.T) {
	_, _, address, m := hubAndMachines(t, "a", "watcher")
	a, watcher := m[0], m[1]
	a.Sh("mkfifo gate; touch early late")
	record := a.start(hubArgs(address, "record", "--", "cat", "early", "gate", "late")...)
	all := watcher.start(hubArgs(address, "replay", "--follow")...)
	id := all.await(` (\w{12}) .* read +\S+/early\n`)
	named := watcher.start(hubArgs(address, "replay", "--follow", "--format", "json", id)...)
	named.await(`/early"`)
	watcher.via(address, "runs").Exits(0).Says(id, "live")
	watcher.via(address, "project compliance").Exits(3)

	a.Sh("echo > gate")
	record.exits(0)
	named.exits(0)
	named.await(`(?s)/late".*"run\.end"`)
	a.sameAsHub(address)

	a.via(address, "record", "--", "echo", "second").Exits(0)
	all.await(`(?s)/late\n.*echo second`)
	hubCheck(t, all.Process.Signal(os.Interrupt))
	all.exits(0)
}

func TestHubOutagesCostARecordingNothing(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a")
	a := m[0]
	a.Sh("mkfifo gate; touch early")
	crashed := a.start(hubArgs(address, "record", "--", "cat", "early", "gate")...)
	a.start(hubArgs(address, "replay", "--follow")...).await(`read +\S+/early\n`)
	crashed.kill()
	a.Sh("exec 3<>gate")

	server.kill()
	a.via(address, "record", "--", "sh", "-c", "exit 7").Exits(7).Says("cannot reach the hub", "acrec push")
	a.via(address, "push").Exits(2).Says("cannot reach the hub")
	a.via(address, "project compliance").Exits(2).Says("cannot reach the hub")

	admin.serve(strings.TrimPrefix(address, "nats://"))
	a.via(address, "push").Exits(0).Says("pushed 2 runs")
	a.sameAsHub(address)
	a.via(address, "verify").Exits(3).Says("interrupted")
}

func TestHubRefusalsAreInWords(t *testing.T) {
	admin, _, address, m := hubAndMachines(t, "a", "b")
	a, b := m[0], m[1]
	a.fill(1, 1000)
	good := a.Sh("cat creds").Stdout
	enroll := func(dir, name string, flags ...string) string {
		return admin.acrec(append([]string{"hub", "enroll", dir, "--machine", name, "--key", a.publicKey()}, flags...)...).Exits(0).Stdout
	}
	admin.acrec("hub", "init", "hub").Exits(2).Says("already a hub")
	admin.acrec("hub", "init", "other").Exits(0)
	admin.acrec("hub", "enroll", "hub", "--machine", "*", "--key", a.publicKey()).Exits(2).Says("no wildcards")
	for words, creds := range map[string]string{
		"is not the hub that issued":  enroll("other", "a"),
		"expired at":                  enroll("hub", "a", "--expires", "1ns"),
		`for the machine "b"`:         enroll("hub", "b"),
		"but this machine's key is":   b.Sh("cat creds").Stdout,
		"its signature does not hold": regexp.MustCompile(`(token: \w+\.ey).`).ReplaceAllString(good, "${1}K"),
		"is a private key":            a.Sh(`cat "$ACREC_SIGNING_KEY"`).Stdout,
		"holds no token":              "",
		"upgrade acrec":               strings.Replace(good, "version: 1", "version: 2", 1),
	} {
		a.Write("creds", creds)
		a.via(address, "push").Exits(2).Says(words)
	}
	a.Write("creds", "\ufeff"+strings.ReplaceAll(good, "\n", "\r\n"))
	a.acrec("runs", "--hub", "").Exits(2).Says("it is empty")
	a.via(address, "push", "--format", "json").Exits(0).Says(`"status": "pass"`)

	a.Sh(`cp "$ACREC_STORE"/runs/* altered.acrec; chmod u+w altered.acrec; printf altered | dd of=altered.acrec bs=1 seek=600 conv=notrunc`)
	a.via(address, "push", "altered.acrec").Exits(3).Says("was not pushed", "damaged")

	b.via(address, "verify").Exits(0)
	admin.acrec("hub", "revoke", "hub", "--machine", "a").Exits(0).Says("revoked a")
	admin.acrec("hub", "machines", "hub").Exits(0).Says("revoked", a.publicKey())
	a.via(address, "push").Exits(2).Says("has been revoked")
	a.via(address, "record", "--", "true").Exits(0).Says("has been revoked")
	b.via(address, "verify").Exits(3).Says("untrusted")
	b.via(address, "verify", "--trust", a.publicKey()).Exits(0)
}

func TestHubKeepsWhatItAcknowledgedThroughKills(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a")
	a, random := m[0], rand.New(rand.NewPCG(1, 2))
	for i := range rig.Kills() {
		a.Sh(`mkdir -p kept "$ACREC_STORE/runs"; find "$ACREC_STORE/runs" -type f -exec mv {} kept \;`)
		began := time.Now()
		a.fill(2, 1500<<10)
		push := a.start(hubArgs(address, "push")...)
		if i%3 == 0 {
			push.await("pushed")
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		if i%2 == 0 {
			server.kill()
			server, _ = admin.serve(strings.TrimPrefix(address, "nats://"))
		}
		push.kill()
		for _, id := range regexp.MustCompile(`pushed (\w{12})`).FindAllStringSubmatch(push.output(), -1) {
			a.via(address, "verify", id[1]).Exits(0)
		}
		if listed := a.via(address, "runs", "--since", (time.Since(began) + time.Second).String()).Exits(0).Stdout; strings.Contains(listed, "damaged") {
			t.Fatalf("after kill %d:\n%s", i, listed)
		}
		a.via(address, "push").Exits(0)
	}
	a.Sh(`mv kept/* "$ACREC_STORE/runs"`)
	a.sameAsHub(address)
}

func TestImportLeavesNoCutRunWhenKilled(t *testing.T) {
	t.Parallel()
	a, random := newHubHost(t, rig.New(t), "a"), rand.New(rand.NewPCG(3, 4))
	a.fill(8, 500<<10)
	a.acrec("export", "-o", "all.acrec").Exits(0)
	began := time.Now()
	a.acrec("import", "all.acrec", "--store", "s").Exits(0)
	lasts := time.Since(began)
	for range rig.Kills() {
		a.Sh("rm -rf s")
		p := a.start("import", "all.acrec", "--store", "s")
		time.Sleep(time.Duration(random.Int64N(int64(lasts))))
		p.kill()
		got := a.acrec("verify", "--store", "s")
		whole, notes := strings.Count(got.Stdout, " ok: "), strings.Count(got.Stdout, "is incomplete")
		if whole+notes != strings.Count(got.Stdout, "\n") || got.Code == 0 && whole != 8 {
			t.Fatalf("a killed import left, with exit status %d:\n%s", got.Code, got.Stdout)
		}
		a.acrec("import", "all.acrec", "--store", "s").Exits(0)
		a.Sh(`acrec export --store s -o - | cmp - all.acrec; test -z "$(ls -A s/live)"; acrec verify --store s`).Exits(0)
	}
}
