package token_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/acrec/acrec/guard/token"
)

func TestCommandsThatRaceToMakeAKeyAllGetTheSamePrivateOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	keys := make(chan token.PublicKey)
	for range 8 {
		go func() {
			key, err := token.LoadOrCreateKey(path)
			if err != nil {
				t.Error(err)
				key = token.NewKey()
			}
			keys <- key.Public()
		}()
	}
	first := <-keys
	for range 7 {
		if other := <-keys; other != first {
			t.Errorf("%s and %s", first, other)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestABadKeyFileIsNamedAndNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte("not a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{path: "not an Ed25519 private key", "/proc/acrec/key": "cannot make the signing key", "/proc/key": "cannot make the signing key"} {
		if _, err := token.LoadOrCreateKey(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestOnlyTheSignersKeyVerifies(t *testing.T) {
	key, other := token.NewKey(), token.NewKey()
	signed, err := key.Sign(jwt.RegisteredClaims{Subject: "run"})
	if err != nil {
		t.Fatal(err)
	}
	var typed token.PublicKey
	if err := typed.UnmarshalText([]byte("\ufeff" + key.Public() + "\r\n")); err != nil {
		t.Fatal(err)
	}
	trust := token.TrustKeys(typed)
	for signer, want := range map[token.PublicKey]bool{key.Public(): true, other.Public(): false, "ed25519:short": false} {
		err := token.Verify(signed, new(jwt.RegisteredClaims), func() token.PublicKey { return signer })
		if (err == nil) != want || trust(signer, "host") != want || !token.TrustAny(signer, "host") {
			t.Errorf("%s: got %v", signer, err)
		}
	}
}
