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
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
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
	revokedFolder   = "revoked"  // an empty file, MACHINE@TIME or MACHINE@TIME@KEY, for each revocation
	servingFolder   = "serving"  // an empty file named after the address of each running node
	dataFolder      = "data"
	formatFile      = "format" // the version of all these; without it, the first
)

const folderFormat = 1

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
	for _, file := range []struct {
		name string
		data []byte
	}{{formatFile, fmt.Appendln(nil, folderFormat)}, {tlsKeyFile, tlsKey}, {certificateFile, certificate}, {publicKeyFile, fmt.Appendln(nil, key.Public())}} {
		if err := durable.WriteFile(filepath.Join(dir, file.name), file.data); err != nil {
			return nil, err
		}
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
		// Machines pin it, so dates would add nothing but a way for a wrong clock to shut them out.
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err2 := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), errors.Join(err1, err2)
}

// OpenFolder reads a folder that Init made.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	text, _ := os.ReadFile(f.path(formatFile))
	if format, _ := strconv.Atoi(strings.TrimSpace(string(text))); format > folderFormat {
		return nil, fmt.Errorf("%s is in format %d, and this acrec reads format %d: upgrade acrec", dir, format, folderFormat)
	}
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

// pinnedTLS returns TLS settings that accept the one certificate.
func pinnedTLS(certificate *x509.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: wire.ServerName}
}
