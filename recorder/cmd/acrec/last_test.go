package main_test

import (
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

func TestLastDoesNotPassOverARunThatLostItsTime(t *testing.T) {
	u := rig.New(t)
	u.Acrec("record", "--", "true").Exits(0)
	u.Acrec("record", "--", "true").Exits(0)
	u.Sh(`acrec export --output both.acrec && head -c -100 both.acrec > cut.acrec`).Exits(0)
	u.Acrec("import", "cut.acrec", "--store", "other").Exits(3)
	u.Acrec("project", "compliance", "last", "--store", "other").Exits(3)

	u.Sh(`f=$(acrec runs last --format json | jq -r '.runs[0].file'); rm -f "$f"; : > "$f"`).Exits(0)
	u.Acrec("project", "compliance", "last").Exits(3)
	u.Acrec("verify", "last").Exits(3)

	u.Acrec("record", "--", "true").Exits(0)
	u.Acrec("project", "compliance", "last").Exits(0)
}
