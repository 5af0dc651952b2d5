package store

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/golang-jwt/jwt/v5"

	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// prunedClaims is a signer's word that it deleted a series' oldest segments on purpose.
// Its issuer is the signer's public key, and its subject the series.
type prunedClaims struct {
	jwt.RegisteredClaims
	// Through is the number of the last segment that was deleted.
	Through int `json:"acrec_pruned"`
}

func (s *Store) prunedPath(series string) string { return filepath.Join(s.dir, "pruned", series) }

// NotePruned signs that a series' segments, up to a number, are to be deleted. Call it before
// deleting any, so that a crash leaves no segment unaccounted for.
func (s *Store) NotePruned(series string, through int, key token.Key) error {
	if !runfile.ValidID(series) {
		return fmt.Errorf("%.40q is not the id of a series", series)
	}
	through = max(through, s.Pruned(series, "", token.TrustKeys(key.Public())))
	text, err := key.Sign(prunedClaims{jwt.RegisteredClaims{Issuer: string(key.Public()), Subject: series}, through})
	if err != nil {
		return err
	}
	if err := durable.WriteFile(s.prunedPath(series), []byte(text)); err != nil {
		return s.unwritable(err)
	}
	return nil
}

// Pruned returns how many of a series' oldest segments a trusted signer has deleted.
func (s *Store) Pruned(series, host string, trust token.Trust) int {
	if !runfile.ValidID(series) {
		return 0
	}
	text, err := os.ReadFile(s.prunedPath(series))
	if err != nil {
		return 0
	}
	var note prunedClaims
	signer := func() token.PublicKey { return token.PublicKey(note.Issuer) }
	if token.Verify(string(text), &note, signer, jwt.WithSubject(series)) != nil || !trust(signer(), host) {
		return 0
	}
	return note.Through
}

// ForgetPruned removes the note of a series that has no segment left.
func (s *Store) ForgetPruned(series string) {
	if runfile.ValidID(series) {
		os.Remove(s.prunedPath(series))
	}
}
