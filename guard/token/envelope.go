package token

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
)

// An Envelope is a signed payload in the DSSE format. In JSON its bytes are base64.
type Envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []Signature `json:"signatures"`
}

// A Signature is one of an envelope's. It has no keyid: verifiers work out ids of their own, and pass over a signature with another.
type Signature struct {
	Sig []byte `json:"sig"`
}

// Envelope signs a payload together with its type. What is signed starts with "DSSEv1",
// as no JWT does, so neither kind of signature can pass for the other.
func (k Key) Envelope(payloadType string, payload []byte) Envelope {
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
	return Envelope{payloadType, payload, []Signature{{ed25519.Sign(k.private, signed)}}}
}

// PEM returns the key as openssl and cosign read it.
func (p PublicKey) PEM() ([]byte, error) {
	key, err := p.Ed25519()
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err
}
