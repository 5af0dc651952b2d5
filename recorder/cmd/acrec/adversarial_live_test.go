//go:build manual

package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestAdversarialLive asks a real model, with the caller's own credentials.
func TestAdversarialLive(t *testing.T) {
	settings, err := os.ReadFile(os.Getenv("ACREC_LIVE_SETTINGS"))
	if err != nil {
		t.Fatalf("set ACREC_LIVE_SETTINGS to the full path of an acrec.yaml: %v", err)
	}
	u := adversarialAuthor(t, "true")
	u.Write("acrec.yaml", string(settings))
	u.Write("claims.txt", "For every integer n, half(n) * 2 == n.\n")
	cmd := u.Command("acrec", strings.Fields("adversarial --file half.py --claims claims.txt --verify verify.sh --auto-confirm")...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "ACREC_STORE="+filepath.Join(u.Base, "store")), nil
	t.Log(u.Run(cmd).Exits(1).Says("FAILED_ADVERSARIAL").Stdout)
}
