package main_test

import (
	"os"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	a, b := newHubHost(t, rig.New(t), "a"), newHubHost(t, rig.New(t), "b")
	a.acrec("export", "-o", "none.acrec").Exits(3).Says("nothing was exported")
	a.fill(3, 1000)
	a.acrec("export").Exits(2).Says("--output")
	a.acrec("export", "-o", "missing/all.acrec").Exits(2).Says("cannot write missing/all.acrec")
	a.acrec("export", "-o", "all.acrec").Exits(0).Says("exported 3 runs")
	whole, trust := a.Sh("cat all.acrec").Stdout, "--trust="+a.publicKey()

	b.Write("in/all.acrec", whole)
	b.Sh("chmod -R a-w in")
	t.Cleanup(func() { hubCheck(t, os.Chmod(b.Path("in"), 0o755)) })
	b.Sh("cd in; acrec verify all.acrec --store . " + trust).Exits(0)
	b.acrec("verify", "in/all.acrec").Exits(3).Says("untrusted")
	if got, want := b.acrec("replay", "in/all.acrec", trust).Exits(0).Stdout, a.acrec("replay", "--all").Exits(0).Stdout; got != want {
		t.Errorf("the export replays as\n%s\nand the store as\n%s", got, want)
	}

	b.acrec("import", "in/all.acrec", "--store", "in").Exits(2).Says("cannot write to the store")
	b.acrec("import", "in/all.acrec").Exits(0).Says("imported 3 runs; 0 already", "until you trust their signer")
	b.acrec("import", "in/all.acrec").Exits(0).Says("imported 0 runs; 3 already")
	b.acrec("verify").Exits(3).Says("untrusted")
	b.Sh("acrec export -o - | cmp - in/all.acrec").Exits(0)
	b.Sh("acrec export in/all.acrec in/all.acrec -o - | cmp - in/all.acrec").Exits(0)

	altered := []byte(whole)
	altered[len(altered)/2] ^= 1
	for name, damaged := range map[string]string{
		"altered": string(altered), "cut": whole[:len(whole)-100], "cut between runs": whole[:strings.LastIndex(whole, "\x01acrec-run")-8],
	} {
		b.Write("bad.acrec", damaged)
		b.acrec("import", "bad.acrec", "--store", name).Exits(3).Says("imported 2 runs", "bad.acrec")
		b.acrec("project", "compliance", "--store", name, "--host", "a", trust).Exits(3).Says("bad.acrec", "is incomplete")
		b.acrec("prune", "--older-than", "1h", "--store", name).Exits(0).Says("deleted 0 runs")
		b.acrec("import", "in/all.acrec", "--store", name).Exits(0).Says("imported 1 run; 2 already")
		b.acrec("verify", "--store", name, trust).Exits(0)
		b.acrec("verify", "bad.acrec", trust).Exits(3).Says("damaged")
		b.acrec("project", "compliance", "bad.acrec", "--host", "a", trust).Exits(3)
		b.acrec("export", "bad.acrec", "-o", "again.acrec").Exits(3).Says("nothing was exported")
	}
	b.acrec("import", "bad.acrec").Exits(3)
	b.acrec("prune", "--keep", "0").Exits(0).Says("deleted 4 runs")
	b.acrec("import", "nowhere.acrec").Exits(2).Says("no such file")
}
