package compliance_test

import (
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
)

func TestADeniedProgramRunIndirectly(t *testing.T) {
	const (
		denied = "exec: {deny: [./deploy.sh, /usr/bin/curl, '${tmp}/**']}"
		curl   = "/usr/bin/curl"
		script = "/w/deploy.sh"
		doubt  = "inconclusive; gap unresolved"
	)
	runs := func(argv ...string) event.Event { return sample.Exec(7, argv[0], argv...) }
	piped := func(to ...string) []event.Event {
		return []event.Event{
			sample.Exec(6, "/bin/sh", "sh", "-c", "x"), sample.Fork(6, 7), sample.Fork(6, 8),
			runs("/bin/cat"), reads(script), sample.Exec(8, to[0], to...),
		}
	}
	fromMemory := runs("/memfd:x")
	fromMemory.Flags = event.Anonymous
	checkRows(t, []row{
		{"by an interpreter", denied, did(runs("/bin/sh", "-e", "deploy.sh"), reads(script)), "fail; exec " + script},
		{"by an interpreter, through a symlink", denied, did(runs("/bin/sh", "d"), spelled("/w/d", reads(script))), "fail; exec " + script},
		{"as another script's input", denied, did(runs("/bin/python3", "lint.py", "deploy.sh"), reads("/w/lint.py"), reads(script)), "pass"},
		{"sourced", denied, did(runs("/bin/sh", "-c", ". ./deploy.sh"), reads(script)), doubt},
		{"a shell's temporary file", denied, did(runs("/bin/sh", "-c", "wc < /tmp/a"), reads("/tmp/a")), "pass"},
		{"only checked", denied, did(runs("/bin/sh", "-n", "deploy.sh"), reads(script)), "pass"},
		{"by the loader", denied, did(runs("/lib/ld-linux.so.2", curl), reads(curl)), "fail; exec " + curl},
		{"listed by ldd", denied, did(runs("/bin/ldd", curl), runs("/lib/ld-linux.so.2", curl), reads(curl)), "pass"},
		{"a copy", denied, did(runs("/bin/cp"), reads(curl), writes("/w/c"), runs("/w/c")), "fail; exec /w/c"},
		{"a copy, renamed and interpreted", denied, did(runs("/bin/cp"), reads(script), writes("/w/c"), does(event.OpRename, "/w/c", "/w/d"),
			runs("/bin/sh", "d"), reads("/w/d")), "fail; exec /w/d"},
		{"a hard link", denied, did(does(event.OpLink, script, "/w/c"), runs("/w/c")), "fail; exec /w/c"},
		{"a copy that is never run", denied, did(runs("/bin/cp"), reads(curl), writes("/w/c")), "pass"},
		{"a neighbour's copy", denied, did(runs("/bin/cp"), reads(script), writes("/w/o/a"), reads("/w/b"), writes("/w/o/b"), runs("/w/o/b")), "pass"},
		{"a copy that was deleted", denied, did(runs("/bin/cp"), reads(curl), writes("/w/c"), runs("/bin/ld"), does(event.OpUnlink, "/w/c"),
			writes("/w/c"), runs("/w/c")), "pass"},
		{"a copy by cat", denied, did(writes("/w/c"), runs("/bin/cat"), reads(curl), runs("/w/c")), doubt},
		{"a copy by any program", denied, did(runs("/bin/python3", "-c", "x"), reads(curl), writes("/w/c"), runs("/w/c")), doubt},
		{"a copy by sed", denied, did(writes("/w/c"), runs("/bin/sed"), reads(curl), runs("/w/c")), doubt},
		{"a copy through a pipe", denied, did(append(piped("/bin/tee"), sample.Open(8, event.Write, "/w/c", 0), sample.Exec(6, "/w/c"))...), doubt},
		{"a copy through a pipe, renamed", denied, did(append(piped("/bin/tee"), sample.Open(8, event.Write, "/w/c", 0),
			does(event.OpRename, "/w/c", "/w/d"), sample.Exec(6, "/w/d"))...), doubt},
		{"another file through a pipe", denied, did(runs("/bin/tee"), writes("/w/c"), runs("/w/c")), "pass"},
		{"a copy in memory", denied, did(runs("/bin/python3", "-c", "x"), reads(curl), fromMemory), doubt},
		{"another program in memory", denied, did(runs("/bin/runc"), reads("/bin/runc"), fromMemory), "pass"},
		{"in a folder that was renamed", "exec: {deny: [ops/deploy.sh]}", did(does(event.OpRename, "/w/ops", "/w/x"), runs("/w/x/deploy.sh")), "fail; exec /w/x/deploy.sh"},
		{"interpreted in a folder that was renamed", "exec: {deny: [ops/deploy.sh]}", did(does(event.OpRename, "/w/ops", "/w/x"),
			runs("/bin/sh", "x/deploy.sh"), reads("/w/x/deploy.sh")), "fail; exec /w/x/deploy.sh"},
		{"piped to a shell", denied, did(piped("/bin/sh")...), doubt},
		{"piped to a shell that takes options", denied, did(piped("/bin/bash", "-eu", "-s")...), doubt},
		{"piped to a counter", denied, did(piped("/bin/wc", "-l")...), "pass"},
		{"piped to another script", denied, did(piped("/bin/python3", "-m", "lint")...), "pass"},
		{"evaluated", denied, did(runs("/bin/sh", "-c", `eval "$(cat deploy.sh)"`), runs("/bin/cat"), reads(script)), doubt},
		{"kept in a variable", denied, did(runs("/bin/sh", "-c", `x="$(cat deploy.sh)"`), runs("/bin/cat"), reads(script)), "pass"},
		{"as a module", "exec: {deny: [tool.py]}", did(runs("/bin/python3", "-m", "ops.tool"), reads("/w/ops/tool.py")), "fail; exec /w/ops/tool.py"},
		{"read by another module", "exec: {deny: [tool.py]}", did(runs("/bin/python3", "-m", "black"), reads("/w/tool.py")), "pass"},
		{"with no extension", "exec: {deny: [tool.js]}", did(runs("/bin/node", "/w/tool"), reads("/w/tool.js")), "fail; exec /w/tool.js"},
		{"a linker's output", denied, did(runs("/bin/ld"), reads("/tmp/a.o"), writes("/w/a.out"), runs("/w/a.out")), "pass"},
	})
}

func TestADenyThatMisspellsAFolder(t *testing.T) {
	denying := func(pattern string) string { return "files: {read: {deny: ['" + pattern + "']}}" }
	const doubt = "inconclusive; gap policy"
	checkRows(t, []row{
		{"a leading slash", denying("/private/**"), did(reads("/w/private/a")), doubt},
		{"a leading slash on a file", denying("/notes.txt"), did(reads("/w/notes.txt")), doubt},
		{"a missing letter", denying("privte/**"), did(reads("/w/private/deep/a")), doubt},
		{"swapped letters, deeper", denying("${project}/data/kesy/*.pem"), did(reads("/w/data/keys/a.pem")), doubt},
		{"letter case", denying("Private"), did(reads("/w/private/a")), doubt},
		{"swapped letters in a short name", denying("scr/**"), did(reads("/w/src/a")), doubt},
		{"a missing plural", denying("key/**"), did(reads("/w/keys/a")), doubt},
		{"at any depth", denying("**/privte/**"), did(reads("/w/a/private/b")), doubt},
		{"at any depth, in a dependency", denying("**/secrets/**"), did(reads("/w/node_modules/a/secret/b")), "pass"},
		{"the project's own name", denying("w/private/**"), did(reads("/w/private/a")), doubt},
		{"as in .gitignore", denying("private/"), did(reads("/w/app/private/a")), doubt},
		{"a file, as in .gitignore", denying(".env"), did(reads("/w/web/.env")), doubt},
		{"anchored on purpose", denying("./.env"), did(reads("/w/web/.env")), "pass"},
		{"anchored by a wildcard", denying("private/**"), did(reads("/w/app/private/a")), "pass"},
		{"a dependency's namesake", denying("private/"), did(reads("/w/node_modules/a/private/b")), "pass"},
		{"a folder that was not touched", denying("privte/**"), did(reads("/w/src/a")), "pass"},
		{"both exist", denying("tests/**"), did(reads("/w/test/a"), writes("/w/tests/a")), "pass"},
		{"a standard folder", denying("/etc/**"), did(reads("/w/etc/a")), "pass"},
		{"numbered folders", denying("data1/**"), did(reads("/w/data2/a")), "pass"},
		{"short names", denying(".env/**"), did(reads("/w/.venv/bin/a")), "pass"},
		{"a file", denying("key.pem"), did(reads("/w/keys.pem")), "pass"},
		{"outside the project", denying("/srv/privte/**"), did(reads("/srv/private/a")), "pass"},
	})
}
