package recorder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/guard/token"
)

// RotateKey replaces the signing key. The old one is noted first, so that its runs never cease to be trusted here.
func (s *Site) RotateKey() (former, current token.PublicKey, err error) {
	old, err := s.Key()
	if err != nil {
		return "", "", err
	}
	key, draft := token.NewKey(), s.keyPath+".new-"+rand.Text()
	defer os.Remove(draft)
	if err = key.Save(draft); err == nil {
		err = s.addFormerKey(old.Public())
	}
	if err == nil {
		err = os.Rename(draft, s.keyPath)
	}
	if err != nil {
		return "", "", fmt.Errorf("cannot replace the signing key: %w", err)
	}
	s.notePublicKey(key.Public())
	if dir, err := os.Open(filepath.Dir(s.keyPath)); err == nil {
		_ = errors.Join(dir.Sync(), dir.Close()) // at worst, a power cut brings the old key back
	}
	return old.Public(), key.Public(), nil
}
