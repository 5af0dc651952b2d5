package caserun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/token"
)

const defaultExpiry = time.Hour

// issuers makes each kind of key once, as an RSA key takes longer than a whole case.
type issuers struct {
	mu   sync.Mutex
	made map[issuerKind]*token.Issuer
}

type issuerKind struct {
	algorithm token.Algorithm
	stranger  bool
}

func (all *issuers) fresh(kind issuerKind) (*token.Issuer, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if issuer := all.made[kind]; issuer != nil {
		return issuer, nil
	}
	issuer, err := token.NewIssuer(kind.algorithm)
	if err != nil {
		return nil, err
	}
	if all.made == nil {
		all.made = map[issuerKind]*token.Issuer{}
	}
	all.made[kind] = issuer
	return issuer, nil
}

// trusted returns the issuer that the service is told to accept.
func (all *issuers) trusted(t *cases.Token, algorithm token.Algorithm, caseDir string) (*token.Issuer, error) {
	switch {
	case t.Secret != "":
		return token.LoadIssuer(algorithm, []byte(t.Secret))
	case t.Key != "":
		key, err := os.ReadFile(inside(caseDir, t.Key))
		if err != nil {
			return nil, err
		}
		return token.LoadIssuer(algorithm, bytes.TrimRight(key, "\r\n"))
	}
	return all.fresh(issuerKind{algorithm: algorithm})
}

// mint returns a case's token, and the key that the service verifies tokens by.
func (all *issuers) mint(t *cases.Token, caseDir string) (jwt string, key []byte, err error) {
	algorithm, err := token.ParseAlgorithm(t.Algorithm)
	if err != nil {
		return "", nil, err
	}
	signer, err := all.trusted(t, algorithm, caseDir)
	if err == nil {
		key, err = signer.VerifyingKey()
	}
	if err == nil && t.Forged {
		signer, err = all.fresh(issuerKind{algorithm, true})
	}
	if err != nil {
		return "", nil, fmt.Errorf("the token's key: %w", err)
	}
	who, err := identity(t)
	if err == nil {
		jwt, err = signer.Mint(who)
	}
	return jwt, key, err
}

func identity(t *cases.Token) (token.Identity, error) {
	now := time.Now()
	who := token.Identity{Subject: t.Subject, Role: t.Role, Issued: now, Expires: now.Add(cmp.Or(t.Expires, defaultExpiry))}
	if t.Expires < 0 {
		who.Issued = who.Expires.Add(-defaultExpiry)
	}
	var claims any // a claim may be any JSON value
	err := t.Claims.Decode(&claims)
	if err == nil {
		who.Claims, err = json.Marshal(claims)
	}
	return who, err
}
