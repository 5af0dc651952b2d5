package hub

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Credentials name a machine to a hub, and the hub to the machine. They are of
// no use without the machine's signing key.
type Credentials struct {
	token       string
	enrolment   *wire.Enrolment
	certificate *x509.Certificate
}

// String gives the text of a credentials file.
func (c *Credentials) String() string {
	return fmt.Sprintf("# acrec hub credentials for %s, until %s\nversion: 1\ntoken: %s\ncertificate: %s\n",
		c.enrolment.Subject, c.enrolment.ExpiresAt.UTC().Format(time.RFC3339), c.token, base64.StdEncoding.EncodeToString(c.certificate.Raw))
}

// LoadCredentials reads a credentials file.
func LoadCredentials(path string) (*Credentials, error) {
	var file struct {
		Version     int    `yaml:"version"`
		Token       string `yaml:"token"`
		Certificate string `yaml:"certificate"`
	}
	const hint = "--creds takes the file that `acrec hub enroll` prints"
	data, err := yamlfile.ReadBytes(path)
	if err == nil {
		err = yamlfile.Decode(path, data, &file)
	}
	switch {
	case bytes.Contains(data, []byte("PRIVATE KEY")): // the parser's error would quote it
		return nil, fmt.Errorf("%s is a private key (%s)", path, hint)
	case err != nil:
		return nil, fmt.Errorf("%w (%s)", err, hint)
	case file.Token == "":
		return nil, fmt.Errorf("%s holds no token (%s)", path, hint)
	}
	c := &Credentials{token: file.Token}
	if c.enrolment, err = wire.ParseEnrolment(file.Token); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	der, _ := base64.StdEncoding.DecodeString(file.Certificate)
	if c.certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, fmt.Errorf("%s: the hub's certificate is missing or cut short (%s)", path, hint)
	}
	return c, nil
}

// Machine returns the name and the key that were enrolled.
func (c *Credentials) Machine() (string, token.PublicKey) {
	return c.enrolment.Subject, c.enrolment.Key
}

// Hub returns the key of the hub that issued them.
func (c *Credentials) Hub() token.PublicKey { return c.enrolment.Hub() }

// checkKey explains a wrong key here, because NATS turns a client away without giving a reason.
func (c *Credentials) checkKey(key token.Key) error {
	if key.Public() == c.enrolment.Key {
		return nil
	}
	return wire.Refuse("the credentials of %s are for the key %s, but this machine's key is %s; enroll that key, or set ACREC_SIGNING_KEY",
		c.enrolment.Subject, c.enrolment.Key, key.Public())
}
