package daemon

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALibraryThatTheDaemonLacksIsForeign(t *testing.T) {
	own, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for mapping, want := range map[string]bool{
		"": false,
		"7f00-7f01 r--p 00000000 08:01 12 /tmp/data\n":       false,
		"7f00-7f01 r-xp 00000000 08:01 12 /tmp/preload.so\n": true,
		"7f00-7f01 rwxp 00000000 00:00 0\n":                  true,
	} {
		maps := filepath.Join(t.TempDir(), "maps")
		if err := os.WriteFile(maps, append(own, mapping...), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := hasForeignCode(maps); got != want {
			t.Errorf("%q: got %v", mapping, got)
		}
	}
}
