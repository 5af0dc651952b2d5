package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/runner"
)

func keyPath() string {
	if path := os.Getenv("ACREC_SIGNING_KEY"); path != "" {
		return runner.Real(path)
	}
	if config := xdg("XDG_CONFIG_HOME", ".config"); config != "" {
		return runner.Real(filepath.Join(config, "acrec", "signing.key"))
	}
	return ""
}

func (s *Site) loadKey() (token.Key, error) {
	// CI systems hand secrets over as text, and an error must not print one.
	if strings.Contains(s.keyPath, "PRIVATE KEY") {
		return token.Key{}, errors.New("ACREC_SIGNING_KEY holds a key, and must hold the name of a file with the key in it")
	}
	if s.keyPath == "" {
		return token.Key{}, errors.New("HOME is not set, so there is no place for the signing key; set ACREC_SIGNING_KEY")
	}
	return token.LoadOrCreateKey(s.keyPath)
}

// Trust accepts this machine's key, those in the settings, and the extra ones.
// An extra one is a public key, a file of them, or "any".
func (s *Site) Trust(extra []string) (token.Trust, error) {
	keys := append([]token.PublicKey(nil), s.Settings.Trust...)
	if own, err := token.LoadKey(s.keyPath); err == nil {
		keys = append(keys, own.Public())
	}
	for _, text := range extra {
		if strings.EqualFold(text, "any") {
			return token.TrustAny, nil
		}
		more, err := publicKeys(text)
		if err != nil {
			return nil, fmt.Errorf("--trust: %w", err)
		}
		keys = append(keys, more...)
	}
	return token.TrustKeys(keys...), nil
}

func publicKeys(keyOrFile string) ([]token.PublicKey, error) {
	text := keyOrFile
	if data, err := yamlfile.ReadBytes(keyOrFile); err == nil {
		if text, err = yamlfile.Text(keyOrFile, data); err != nil {
			return nil, err
		}
	}
	var keys []token.PublicKey
	for word := range strings.FieldsSeq(text) {
		key, err := token.ParsePublicKey(word)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
