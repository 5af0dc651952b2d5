package render_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/acrec/acrec/projections/render"
)

func TestSARIFHasALineHashOnlyForAlertsThatShareALine(t *testing.T) {
	at := func(id string, line int) render.Alert {
		return render.Alert{Rule: "file-read", ID: id, Level: render.Error, File: "p.yaml", Line: line}
	}
	var out strings.Builder
	if err := (render.Document{Alerts: []render.Alert{at("a", 1), at("b", 2), at("c", 2)}}).Write(&out, "sarif"); err != nil {
		t.Fatal(err)
	}
	var log struct {
		Runs []struct {
			Results []struct {
				PartialFingerprints struct{ PrimaryLocationLineHash string }
			}
		}
	}
	if err := json.Unmarshal([]byte(out.String()), &log); err != nil {
		t.Fatal(err)
	}
	hash := func(i int) string { return log.Runs[0].Results[i].PartialFingerprints.PrimaryLocationLineHash }
	if hash(0) != "" || hash(1) == "" || hash(2) == "" || hash(1) == hash(2) {
		t.Error(out.String())
	}
}
