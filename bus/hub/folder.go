// Package hub gathers the runs of many machines in one place: a NATS server with
// JetStream, alone or as one of three, and the client that pushes runs to it and
// reads them back. It knows nothing of what the events mean. docs/hub.md says
// what it promises.
package hub

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/guard/token"
)

// The contents of a hub's folder.
const (
	signingKeyFile  = "enroll.key" // signs tokens; a node that only serves does not need it
	publicKeyFile   = "enroll.pub"
	certificateFile = "tls.crt"
	tlsKeyFile      = "tls.key"
	enrolledFolder  = "enrolled" // each token that was issued here
	revokedFolder   = "revoked"  // an empty file, MACHINE@TIME, for each revocation
	servingFolder   = "serving"  // an empty file named after the address of each running node
	dataFolder      = "data"
)

// A Folder holds a hub's keys and certificate.
type Folder struct {
	dir         string
	public      token.PublicKey
	certificate *x509.Certificate
}

// Init makes a new hub in dir. It never replaces one.
func Init(dir string) (*Folder, error) {
	if _, err := os.Stat(filepath.Join(dir, publicKeyFile)); err == nil {
		return nil, fmt.Errorf("%s is already a hub; new keys would shut out its machines", dir)
	}
	key, err := token.LoadOrCreateKey(filepath.Join(dir, signingKeyFile))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot make a hub in %s: %w", dir, cause.Err)
	}
	if err != nil {
		return nil, err
	}
	certificate, tlsKey, err := newCertificate()
	if err != nil {
		return nil, err
	}
	// The public key comes last, and so marks a folder that is complete.
	err = errors.Join(writeFile(filepath.Join(dir, tlsKeyFile), tlsKey), writeFile(filepath.Join(dir, certificateFile), certificate))
	if err == nil {
		err = writeFile(filepath.Join(dir, publicKeyFile), []byte(key.Public()+"\n"))
	}
	if err != nil {
		return nil, err
	}
	return OpenFolder(dir)
}

// newCertificate makes the self-signed certificate that all of a hub's nodes share, and its key.
func newCertificate() (certificate, key []byte, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: wire.ServerName, SerialNumber: rand.Text()}, DNSNames: []string{wire.ServerName},
		NotBefore: time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(30, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err2 := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), errors.Join(err1, err2)
}

// writeFile makes a file that is either whole or absent after a crash, and the folder above it.
func writeFile(path string, data []byte) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	defer os.Remove(draft)
	if err := durable.Write(draft, func(w io.Writer) error { _, err := w.Write(data); return err }); err != nil {
		return err
	}
	return durable.Rename(draft, path)
}

// OpenFolder reads a folder that Init made.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	text, err := os.ReadFile(f.path(publicKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a hub's folder; `acrec hub init %[1]s` makes one", dir)
	}
	if err != nil {
		return nil, err
	}
	if f.public, err = token.ParsePublicKey(string(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(publicKeyFile), err)
	}
	if text, err = os.ReadFile(f.path(certificateFile)); err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		f.certificate, _ = x509.ParseCertificate(block.Bytes)
	}
	if f.certificate == nil {
		return nil, fmt.Errorf("%s is not a certificate", f.path(certificateFile))
	}
	return f, nil
}

func (f *Folder) path(elem ...string) string {
	return filepath.Join(append([]string{f.dir}, elem...)...)
}

// names lists one of the folder's subfolders.
func (f *Folder) names(subfolder string) ([]string, error) {
	entries, err := os.ReadDir(f.path(subfolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// trusting returns TLS settings that accept the one certificate.
func trusting(certificate *x509.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: wire.ServerName}
}
