package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	slsa "github.com/in-toto/attestation/go/predicates/provenance/v1"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// parseStrictly has one of in-toto's own types read a text, in which it allows no unknown field, and validate it.
func parseStrictly(t *testing.T, text string, into interface {
	proto.Message
	Validate() error
}) {
	t.Helper()
	if err := protojson.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	if err := into.Validate(); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

func attested(t *testing.T, u *rig.User, args ...string) *intoto.Statement {
	t.Helper()
	var envelope struct{ Payload []byte }
	u.Acrec(append([]string{"attest"}, args...)...).Exits(0).JSON(&envelope)
	statement := &intoto.Statement{}
	parseStrictly(t, string(envelope.Payload), statement)
	return statement
}

func predicateOf(t *testing.T, statement *intoto.Statement) string {
	t.Helper()
	text, err := json.Marshal(statement.GetPredicate().AsMap())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManualsCommandsVerifyAStatement(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"make", "jq", "openssl", "unshare"} {
		need.Program(t, program)
	}
	page, err := os.ReadFile(filepath.Join(need.Checkout(), "docs", "reference", "provenance.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	record, cosign, openssl := blocks[0][1], blocks[1][1], blocks[2][1]

	u := rig.New(t)
	u.Write("Makefile", "all:\n\tmkdir dist; echo app >dist/app\n")
	tools := filepath.Dir(need.Program(t, "cosign"))
	offline := func(script string) rig.Result {
		return u.Run(u.Command("unshare", "--map-root-user", "--net", "sh", "-ec", "PATH=$PATH:"+tools+"\n"+script))
	}
	u.Sh(record).Exits(0)
	offline(cosign).Exits(0).Says("Verified OK")
	offline(openssl).Exits(0).Says("Signature Verified Successfully")

	for _, spoil := range []string{
		"echo other >dist/app",
		"ACREC_SIGNING_KEY=other.key acrec key --pem >acrec.pub",
		`jq -c '.payload |= (@base64d | sub("make"; "fake") | @base64)' app.intoto.jsonl >edited; mv edited app.intoto.jsonl`,
	} {
		u.Sh("echo app >dist/app; acrec attest -o app.intoto.jsonl; acrec key --pem >acrec.pub; " + spoil).Exits(0)
		offline(cosign).Exits(1)
		offline(openssl).Exits(1)
	}
	u.Acrec("attest", "--predicate", "runtime-trace", "-o", "app.intoto.jsonl").Exits(0)
	offline(strings.Replace(cosign, "slsaprovenance1", "https://in-toto.io/attestation/runtime-trace/v0.1", 1)).Exits(0)
}

func TestProvenanceIsValidForInTotosOwnTypes(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Write("src/a b", "one")
	u.Write(".env", "A=dummy")
	commit := u.Sh("git init -q; git add src; git -c user.name=a -c user.email=a@example.com commit -qm a; git rev-parse HEAD").Exits(0).Stdout
	const build = "cat ../.env; cp 'a b' scratch; cp scratch ../out; rm scratch"
	u.Sh(`cd src; acrec record --artifact ../out -- sh -c "` + build + `"`).Exits(0)

	statement, p := attested(t, u), &slsa.Provenance{}
	parseStrictly(t, predicateOf(t, statement), p)
	subject := statement.GetSubject()
	if len(subject) != 1 || subject[0].GetName() != "out" || subject[0].GetDigest()["sha256"] != sumOf("one") {
		t.Errorf("the subjects are %v", subject)
	}
	const inputs = "buildDefinition.resolvedDependencies."
	checkFields(t, statement, "https://slsa.dev/provenance/v1", map[string]string{
		"buildDefinition.externalParameters.command.2":    build,
		"buildDefinition.externalParameters.directory":    "src",
		"runDetails.metadata.invocationId":                u.Runs()[0].ID,
		inputs + "0.digest.gitCommit":                     strings.TrimSpace(commit),
		inputs + `#(name=="src/a b").digest.sha256`:       sumOf("one"),
		inputs + `#(name=="src/a b").uri`:                 "file://" + u.Work + "/src/a%20b",
		inputs + `#(name==".env").annotations.unhashed`:   "credential",
		inputs + `#(name==".env").digest`:                 "",
		inputs + `#(name=="src/scratch")`:                 "",
		inputs + `#(name=="/usr/bin/cp").annotations.use`: "program",
	})
	if times := p.GetRunDetails().GetMetadata(); !times.GetFinishedOn().AsTime().After(times.GetStartedOn().AsTime()) {
		t.Errorf("the times are %v", times)
	}
}

func checkFields(t *testing.T, statement *intoto.Statement, predicateType string, want map[string]string) {
	t.Helper()
	if got := statement.GetPredicateType(); got != predicateType {
		t.Errorf("the predicate's type is %s", got)
	}
	for path := range want {
		if got := gjson.Get(predicateOf(t, statement), path).String(); got != want[path] {
			t.Errorf("%s is %q, want %q", path, got, want[path])
		}
	}
}

func TestARuntimeTraceHasThePolicysDigestAndVerdict(t *testing.T) {
	t.Parallel()
	const (
		traceType = "https://in-toto.io/attestation/runtime-trace/v0.1"
		strict    = "version: 1\nextends: base.yaml\n"
		base      = "version: 1\nfiles: {read: {deny: [./private]}}\n"
	)
	u := rig.New(t)
	u.Write("private", "one")
	u.Write("strict.yaml", strict)
	u.Write("base.yaml", base)
	u.Acrec("record", "--", "bash", "-c", "cat private; : </dev/tcp/127.0.0.1/0; exit 7").Exits(7)
	checkFields(t, attested(t, u, "--predicate", "runtime-trace"), traceType, map[string]string{
		"monitor.configSource.name": "builtin", "monitor.tracePolicy.verdict": "pass", "metadata.exitStatus": "7",
		`monitorLog.process.#(path=="/usr/bin/cat").count`: "1", `monitorLog.network.#(ip=="127.0.0.1").program`: "bash",
	})
	statement := attested(t, u, "--predicate", "runtime-trace", "--policy", "strict.yaml")
	checkFields(t, statement, traceType, map[string]string{
		"monitor.configSource.digest.sha256": sumOf(strict), "monitor.tracePolicy.files.1.digest.sha256": sumOf(base),
		"monitor.tracePolicy.files.2.name": "builtin", "monitor.tracePolicy.verdict": "fail", "monitor.tracePolicy.findings": "1",
	})
	parseStrictly(t, gjson.Get(predicateOf(t, statement), "monitor.configSource").Raw, &intoto.ResourceDescriptor{})
}

func TestAttestRefusesARunThatSupportsNoStatement(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	refuses := func(code int, why string, args ...string) {
		t.Helper()
		if out := u.Acrec(append([]string{"attest"}, args...)...).Exits(code).Says(why); out.Stdout != "" {
			t.Errorf("it printed %s", out.Stdout)
		}
	}
	refuses(3, "no run is stored")
	u.Acrec("record", "--", "true").Exits(0)
	refuses(2, "record it with --artifact")
	u.Acrec("record", "--monitor", "none", "--", "true").Exits(0)
	refuses(3, "no-monitor", "--predicate", "runtime-trace")
	u.Acrec("record", "--artifact", "out", "--", "sh", "-c", "echo >out; false").Exits(1)
	refuses(1, "its command failed")
	u.Acrec("record", "--artifact", "out", "--", "sh", "-c", "echo >out; kill -KILL $$").Exits(137)
	refuses(3, "cut-short")
	refuses(2, "name one", "--all")

	u.Sh("ACREC_SIGNING_KEY=../other.key acrec record --artifact out -- sh -c 'echo >out'; ACREC_SIGNING_KEY=../other.key acrec key >other.pub").Exits(0)
	refuses(3, "untrusted")
	refuses(2, "provenance holds no verdict", "--policy", "builtin")
	u.Acrec("attest", "--trust", "other.pub").Exits(0).Says("another key")

	file := u.Runs("last")[0].File
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	damaged := slices.Clone(data)
	damaged[len(damaged)/4] ^= 1
	refuses(3, "damaged", "--trust", "other.pub", u.Write("copy"+filepath.Ext(file), string(damaged)))
}

func TestSubjectsKeepNamesThatAreNotUTF8Apart(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Acrec("record", "--artifact", "out*", "--", "sh", "-c", "echo >out\xfe; echo >out\xff").Exits(0)
	if got := attested(t, u).Subject; len(got) != 2 || got[0].Name != `out\xfe` || got[1].Name != `out\xff` {
		t.Errorf("got %v", got)
	}
}

func TestTheUsersKeySignsForARunOfTheDaemon(t *testing.T) {
	t.Parallel()
	u := rig.StartDaemon(t).User(t)
	u.Acrec("record", "--artifact", "out", "--", "sh", "-c", "echo >out").Exits(0)
	own, daemons := strings.TrimSpace(u.Acrec("key").Stdout), strings.TrimSpace(u.Acrec("key", "--daemon").Stdout)
	u.Acrec("attest").Exits(0).Says("signed by your key "+own, "the daemon's key "+daemons)
	checkFields(t, attested(t, u), "https://slsa.dev/provenance/v1", map[string]string{
		"runDetails.builder.id": "https://github.com/acrec/acrec/builders/daemon", "runDetails.byproducts.0.annotations.sealedBy": daemons,
	})
}
