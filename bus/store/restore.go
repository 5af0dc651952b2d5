package store

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/golang-jwt/jwt/v5"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// Has reports whether a run has a sealed file, and whether it has a stream. It reads neither.
func (s *Store) Has(id string) (sealed, live bool) {
	_, err := os.Stat(filepath.Join(s.liveDir(), id)) // first, as the stream goes after the file has come
	return s.sealed(id), err == nil
}

// Restore stores the run file that write gives, in place of any that the store has under that id.
func (s *Store) Restore(id string, write func(io.Writer) error) error {
	if !runfile.ValidID(id) {
		return fmt.Errorf("%.40q is not the id of a run", id)
	}
	work, err := s.newWorkFolder("." + archive.NewID())
	if err != nil {
		return err
	}
	defer work.remove()
	return s.install(id, work.path, write)
}

// unwantedClaims is a signer's word that it deleted, on purpose, runs which could be restored.
type unwantedClaims struct {
	jwt.RegisteredClaims
	Names []string `json:"acrec_unwanted"`
}

func (s *Store) unwantedPath() string { return filepath.Join(s.dir, "pruned", "unwanted") }

// NoteUnwanted replaces the list of runs that are not to be restored. Call it before deleting them.
func (s *Store) NoteUnwanted(names []string, key token.Key) error {
	text, err := key.Sign(unwantedClaims{jwt.RegisteredClaims{Issuer: string(key.Public())}, names})
	if err != nil {
		return err
	}
	if err := durable.WriteFile(s.unwantedPath(), []byte(text)); err != nil {
		return s.unwritable(err)
	}
	return nil
}

// Unwanted returns that list, if a trusted key signed it.
func (s *Store) Unwanted(host string, trust token.Trust) map[string]bool {
	text, _ := os.ReadFile(s.unwantedPath()) // most stores have none
	var note unwantedClaims
	signer := func() token.PublicKey { return token.PublicKey(note.Issuer) }
	if token.Verify(string(text), &note, signer) != nil || !trust(signer(), host) {
		return nil
	}
	names := map[string]bool{}
	for _, name := range note.Names {
		names[name] = true
	}
	return names
}
