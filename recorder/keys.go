package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder/daemon/folder"
	"github.com/acrec/acrec/recorder/daemon/protocol"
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
	key, err := token.LoadOrCreateKey(s.keyPath)
	if err == nil && s.notedPublicKey() != key.Public() {
		s.notePublicKey(key.Public())
	}
	return key, err
}

// PublicKey returns the public half of the signing key, making the key on first use.
func (s *Site) PublicKey() (token.PublicKey, error) {
	if noted := s.notedPublicKey(); noted != "" {
		return noted, nil
	}
	key, err := s.Key()
	if err != nil {
		return "", err
	}
	return key.Public(), nil
}

// publicKeyPath names a file with the signing key's public half, so that a command which
// only reads runs need not open the key. It holds while it has the key's time of change.
func (s *Site) publicKeyPath() string { return s.keyPath + ".public" }

// notePublicKey may fail, as in a read-only folder. Readers then open the key.
func (s *Site) notePublicKey(key token.PublicKey) {
	if info, err := os.Stat(s.keyPath); err == nil && os.WriteFile(s.publicKeyPath(), []byte(key+"\n"), 0o600) == nil {
		_ = os.Chtimes(s.publicKeyPath(), info.ModTime(), info.ModTime())
	}
}

func (s *Site) notedPublicKey() token.PublicKey {
	key, keyErr := os.Stat(s.keyPath)
	note, noteErr := os.Stat(s.publicKeyPath())
	if keyErr != nil || noteErr != nil || !note.ModTime().Equal(key.ModTime()) {
		return ""
	}
	if keys, _ := publicKeys(s.publicKeyPath()); len(keys) == 1 {
		return keys[0]
	}
	return ""
}

// formerKeysPath names the file that lists the public keys which the signing key replaced.
func (s *Site) formerKeysPath() string { return s.keyPath + ".former" }

// keepTrusted makes sure that this machine will trust what a key seals, even if the
// key's file was deleted or replaced after it was loaded. If so, it says what it did.
func (s *Site) keepTrusted(key token.Key) (remark string) {
	current, err := token.LoadKey(s.keyPath)
	if err == nil && current.Public() == key.Public() {
		return ""
	}
	if key.Save(s.keyPath) == nil {
		return "the signing key " + s.keyPath + " was deleted during the recording, and has been put back"
	}
	remark = "the signing key " + s.keyPath + " was replaced or made unreadable during the recording; "
	if err := s.addFormerKey(key.Public()); err != nil {
		return fmt.Sprintf("%sread this run with --trust %s (%v)", remark, key.Public(), err)
	}
	return remark + "the key that sealed this run stays trusted through " + s.formerKeysPath()
}

func (s *Site) addFormerKey(key token.PublicKey) error {
	if slices.Contains(s.FormerKeys(), key) {
		return nil
	}
	file, err := os.OpenFile(s.formerKeysPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, key)
	return errors.Join(err, file.Sync(), file.Close())
}

// FormerKeys returns the keys that the signing key replaced, and none for a file that is missing or damaged. Their runs are then untrusted.
func (s *Site) FormerKeys() []token.PublicKey {
	if s.keyPath == "" {
		return nil
	}
	keys, _ := publicKeys(s.formerKeysPath())
	return keys
}

// DaemonKeys returns the key of this machine's daemon and then its former ones, whether or not it is running.
func (*Site) DaemonKeys() []token.PublicKey {
	if isDaemonOff() { // the runs that it has sealed are as good as before
		return folder.Of(protocol.DefaultSocket).PublicKeys()
	}
	return folder.Of(protocol.Socket()).PublicKeys()
}

// Trust accepts this machine's key and its former ones, the daemon's, those in the settings, and the extra ones.
// An extra one is a public key, a file of them, or "any".
func (s *Site) Trust(extra []string) (token.Trust, error) {
	keys := slices.Concat(s.Settings.Trust, s.FormerKeys(), s.DaemonKeys(), folder.Around(s.Store.Dir()).PublicKeys())
	if noted := s.notedPublicKey(); noted != "" {
		keys = append(keys, noted)
	} else if own, err := token.LoadKey(s.keyPath); err == nil {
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
