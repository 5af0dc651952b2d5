package token

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
)

// verifyAsService checks a token with nothing but the issuer's verifying key.
func verifyAsService(t *testing.T, issuer *Issuer, text string) (jwt.MapClaims, error) {
	t.Helper()
	key, err := issuer.VerifyingKey()
	if err != nil {
		t.Fatal(err)
	}
	claims := jwt.MapClaims{}
	_, err = jwt.ParseWithClaims(text, claims, func(*jwt.Token) (any, error) {
		if block, _ := pem.Decode(key); block != nil {
			return x509.ParsePKIXPublicKey(block.Bytes)
		}
		return key, nil
	}, jwt.WithValidMethods([]string{string(issuer.algorithm)}))
	return claims, err
}

func mintFresh(t *testing.T, algorithm Algorithm, who Identity) (*Issuer, string) {
	t.Helper()
	issuer, err := NewIssuer(algorithm)
	if err != nil {
		t.Fatal(err)
	}
	text, err := issuer.Mint(who)
	if err != nil {
		t.Fatal(err)
	}
	return issuer, text
}

func TestMintedTokens(t *testing.T) {
	who := Identity{Subject: "alice", Role: "admin", Issued: time.Unix(1e9, 0), Expires: time.Unix(9e9, 0), Claims: []byte(`{"aud":["a"],"n":1}`)}
	want := jwt.MapClaims{"sub": "alice", "role": "admin", "iat": 1e9, "exp": 9e9, "aud": []any{"a"}, "n": 1.0}
	for _, algorithm := range []Algorithm{HS256, RS256, EdDSA} {
		issuer, text := mintFresh(t, algorithm, who)
		claims, err := verifyAsService(t, issuer, text)
		if diff := cmp.Diff(want, claims); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", algorithm, err, diff)
		}
		stranger, expired := mintFresh(t, algorithm, Identity{Expires: time.Unix(1e9, 0)})
		if _, err := verifyAsService(t, stranger, text); !errors.Is(err, jwt.ErrTokenSignatureInvalid) {
			t.Errorf("%s, another issuer's: %v", algorithm, err)
		}
		if _, err := verifyAsService(t, stranger, expired); !errors.Is(err, jwt.ErrTokenExpired) {
			t.Errorf("%s, expired: %v", algorithm, err)
		}
	}
}

func TestLoadIssuer(t *testing.T) {
	for _, algorithm := range []Algorithm{RS256, EdDSA} {
		original, _ := mintFresh(t, algorithm, Identity{})
		der, _ := x509.MarshalPKCS8PrivateKey(original.private)
		loaded, err := LoadIssuer(algorithm, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := loaded.Mint(Identity{Expires: time.Unix(9e9, 0)})
		if _, err := verifyAsService(t, original, text); err != nil {
			t.Errorf("%s: %v", algorithm, err)
		}
		public, _ := original.VerifyingKey()
		if _, err := LoadIssuer(algorithm, public); err == nil {
			t.Errorf("%s: a public key was taken for a private one", algorithm)
		}
	}
}
