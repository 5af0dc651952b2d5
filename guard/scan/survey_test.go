//go:build manual

package scan_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/acrec/acrec/guard/scan"
)

// TestSurvey lists the findings in every script under the folders in ACREC_SCAN_SURVEY.
func TestSurvey(t *testing.T) {
	if os.Getenv("ACREC_SCAN_SURVEY") == "" {
		t.Fatal("set ACREC_SCAN_SURVEY to a list of folders")
	}
	usePython(t)
	scanned, flagged := map[scan.Language]int{}, map[scan.Language]int{}
	for _, dir := range filepath.SplitList(os.Getenv("ACREC_SCAN_SURVEY")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			source, _ := os.ReadFile(name)
			if !entry.Type().IsRegular() || scan.Detect(name, source) == scan.Unknown {
				continue
			}
			r := scan.Source(name, source)
			scanned[r.Language]++
			flagged[r.Language] += min(len(r.Patterns), 1)
			for _, p := range r.Patterns {
				t.Logf("%s:%d: %s: %s: %s", name, p.Line, p.Kind, p.Description, p.Code)
			}
		}
	}
	t.Logf("flagged %v of %v", flagged, scanned)
	if len(scanned) == 0 {
		t.Error("no scripts there")
	}
}
