package token

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// An Algorithm is a way to sign a token for a program under test.
type Algorithm string

// The algorithms.
const (
	HS256 Algorithm = "HS256"
	RS256 Algorithm = "RS256"
	EdDSA Algorithm = "EdDSA"
)

// ParseAlgorithm accepts a name in any letter case. No name means HS256.
func ParseAlgorithm(name string) (Algorithm, error) {
	for _, known := range []Algorithm{HS256, RS256, EdDSA} {
		if name == "" || strings.EqualFold(name, string(known)) {
			return known, nil
		}
	}
	return "", fmt.Errorf("unknown algorithm %q (use HS256, RS256 or EdDSA)", name)
}

// An Issuer mints tokens for a program under test. It has nothing to do with
// the key that seals runs.
type Issuer struct {
	algorithm Algorithm
	secret    []byte        // for HS256
	private   crypto.Signer // for the others
}

// NewIssuer makes an issuer with a fresh key.
func NewIssuer(algorithm Algorithm) (*Issuer, error) {
	issuer := &Issuer{algorithm: algorithm}
	var err error
	switch algorithm {
	case RS256:
		issuer.private, err = rsa.GenerateKey(rand.Reader, 2048)
	case EdDSA:
		_, issuer.private, err = ed25519.GenerateKey(nil)
	default:
		issuer.secret = []byte(rand.Text() + rand.Text())
	}
	return issuer, err
}

// LoadIssuer makes an issuer from a secret (HS256) or a private key in PEM.
func LoadIssuer(algorithm Algorithm, key []byte) (*Issuer, error) {
	issuer := &Issuer{algorithm: algorithm}
	var err error
	switch algorithm {
	case RS256:
		issuer.private, err = jwt.ParseRSAPrivateKeyFromPEM(key)
	case EdDSA:
		var private crypto.PrivateKey
		private, err = jwt.ParseEdPrivateKeyFromPEM(key)
		issuer.private, _ = private.(crypto.Signer)
	default:
		issuer.secret = key
	}
	if err != nil {
		return nil, fmt.Errorf("not a private %s key in PEM: %w", algorithm, err)
	}
	return issuer, nil
}

// VerifyingKey returns what a service needs to check the issuer's tokens: the
// secret, or the public key in PEM.
func (i *Issuer) VerifyingKey() ([]byte, error) {
	if i.private == nil {
		return i.secret, nil
	}
	der, err := x509.MarshalPKIXPublicKey(i.private.Public())
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err
}

// An Identity is what a minted token says of its bearer.
type Identity struct {
	Subject, Role   string
	Issued, Expires time.Time
	// Claims is a JSON object of further claims. They replace those above.
	Claims json.RawMessage
}

// Mint signs a token.
func (i *Issuer) Mint(who Identity) (string, error) {
	claims := jwt.MapClaims{"iat": who.Issued.Unix(), "exp": who.Expires.Unix()}
	for name, value := range map[string]string{"sub": who.Subject, "role": who.Role} {
		if value != "" {
			claims[name] = value
		}
	}
	var further map[string]json.RawMessage
	if len(who.Claims) > 0 {
		if err := json.Unmarshal(who.Claims, &further); err != nil {
			return "", fmt.Errorf("the token's claims: %w", err)
		}
	}
	for name, value := range further {
		claims[name] = value
	}
	unsigned := jwt.NewWithClaims(jwt.GetSigningMethod(string(i.algorithm)), claims)
	if i.private == nil {
		return unsigned.SignedString(i.secret)
	}
	return unsigned.SignedString(i.private)
}
