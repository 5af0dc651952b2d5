package sysmon_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
)

// Parts of paths that differ from one run to the next.
var volatile = regexp.MustCompile(`/cc\w{6}|tmp_obj_\w+|/\.git/t\w{6}$|/proc/\d+|\.pyc\.\d+`)

func stable(path string) string { return volatile.ReplaceAllString(path, "/X") }

var (
	straceOpen   = regexp.MustCompile(`^(?:open|openat|openat2|creat)\(.* = \d+<(.*)>$`)
	straceChange = regexp.MustCompile(`^(?:unlink|rename|link|symlink|mkdir|rmdir)(?:at2?)?\(.*"(.*)".* = 0$`)
)

// TestSameFilesAsStrace compares the files opened, by real path, and the number of changes to names.
func TestSameFilesAsStrace(t *testing.T) {
	for program, script := range map[string]string{
		"git":     "git init -q repo; cd repo; cp -a ../src .; git add .; git -c user.name=a -c user.email=a@b commit -qm m; git clone -q . ../copy",
		"tar":     "tar cf a.tar src; mkdir out; tar xf a.tar -C out",
		"gcc":     "gcc -o hello src/hello.c",
		"python3": "cd src; python3 -c 'import json, shutil, lib; shutil.copytree(\".\", \"../copy\"); shutil.rmtree(\"../copy\")'",
	} {
		t.Run(program, func(t *testing.T) {
			need.Program(t, program)
			strace := need.Program(t, "strace")
			conform(t, func(b *bed) {
				const fresh = `find . -mindepth 1 -delete; mkdir -p src/sub; echo >src/lib.py; echo a >'src/sub/a b'; ln -s sub src/link
					printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' >src/hello.c
					find src -exec touch -hd @1700000000 {} + # git reads again a file as new as its index`
				b.env = append(b.env, "GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000")
				b.setUp(fresh)
				b.must(b.unrecorded(strace, "-ff", "-y", "-o", b.base+"/trace", "/bin/sh", "-ec", script).Run())
				want, changes := b.readStrace()
				b.setUp(fresh)
				b.run("/bin/sh", "-ec", script).clean().compare(want, changes)
			})
		})
	}
}

func (b *bed) readStrace() (opened map[string]bool, changes int) {
	opened = map[string]bool{}
	logs, err := filepath.Glob(b.base + "/trace.*")
	b.must(err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		b.must(err)
		for line := range strings.SplitSeq(string(text), "\n") {
			if m := straceOpen.FindStringSubmatch(line); m != nil {
				opened[stable(m[1])] = true
			} else if straceChange.MatchString(line) {
				changes++
			}
		}
	}
	if len(opened) < 10 || changes == 0 {
		b.Fatalf("strace saw only %d files and %d changes", len(opened), changes)
	}
	return opened, changes
}

func (r *recording) compare(want map[string]bool, wantChanges int) {
	got, changes := map[string]bool{}, 0
	for _, e := range append(r.all("open *ok /*"), append(r.all("open *ok ~*"), r.all("create *ok *")...)...) {
		got[stable(e.Path)] = true
	}
	for _, op := range []string{"unlink", "rename", "link", "symlink", "mkdir", "rmdir"} {
		changes += len(r.all(op + " write ok *"))
	}
	for path := range want {
		if !got[path] {
			r.bed.Errorf("only strace saw %s", path)
		}
	}
	for path := range got {
		if !want[path] {
			r.bed.Errorf("strace did not see %s", path)
		}
	}
	if changes != wantChanges {
		r.fail("%d changes, but strace saw %d", changes, wantChanges)
	}
}
