package cases

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnEmptyGitFolderIsNoProject(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{".git/HEAD", "inner/.git"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if got := projectAbove(filepath.Join(root, "inner")); got != root {
		t.Errorf("got %s, want %s", got, root)
	}
}
