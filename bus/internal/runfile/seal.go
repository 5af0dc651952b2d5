package runfile

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/token"
)

// A Seal is a signer's statement of what a run holds. It repeats the run's
// first and last events, so that runs can be listed and chosen without
// reading their frames.
type Seal struct {
	// Text is the JWT.
	Text   string
	Signer token.PublicKey
	// Format is the version of the file.
	Format int
	// State is sealed or interrupted.
	State  event.State
	Frames uint64
	Events uint64
	// Head is the end of the hash chain over the frames.
	Head  string
	Start event.RunStart
	End   *event.RunEnd
}

// sealClaims is the payload of the JWT. Its issuer is the signer's public key,
// and its subject the run's id.
type sealClaims struct {
	jwt.RegisteredClaims
	Format int         `json:"acrec_run"`
	Host   string      `json:"host"`
	State  event.State `json:"state"`
	Frames uint64      `json:"frames"`
	Events uint64      `json:"events"`
	Head   string      `json:"head"`
	// Bounds is CBOR, since JSON cannot hold every path.
	Bounds []byte `json:"bounds"`
}

type bounds struct {
	Start event.RunStart `json:"start"`
	End   *event.RunEnd  `json:"end,omitempty"`
}

func (s *Seal) sign(key token.Key) (string, error) {
	packed, err := frame.Marshal(bounds{s.Start, s.End})
	if err != nil {
		return "", err
	}
	return key.Sign(sealClaims{
		RegisteredClaims: jwt.RegisteredClaims{Issuer: string(key.Public()), Subject: s.Start.ID},
		Format:           s.Format, Host: s.Start.Host, State: s.State,
		Frames: s.Frames, Events: s.Events, Head: s.Head, Bounds: packed,
	})
}

// SignedBy returns the same statement from another signer.
func (s Seal) SignedBy(key token.Key) (_ *Seal, err error) {
	s.Signer = key.Public()
	s.Text, err = s.sign(key)
	return &s, err
}

// ParseSeal checks that a seal was made by the signer that it names. Whether
// to trust that signer is the caller's question.
func ParseSeal(text string) (*Seal, error) {
	var c sealClaims
	if err := token.Verify(text, &c, func() token.PublicKey { return token.PublicKey(c.Issuer) }); err != nil {
		return nil, errors.New("the seal's signature does not hold")
	}
	if c.Format > version {
		return nil, errNewer(c.Format)
	}
	var b bounds
	err := frame.Unmarshal(c.Bounds, &b)
	readable := err == nil && c.Format >= frame.Plain
	knownState := c.State == event.Interrupted || (c.State == event.Sealed && b.End != nil)
	namesItsRun := b.Start.ID == c.Subject && ValidID(c.Subject)
	if !readable || !knownState || !namesItsRun {
		return nil, errors.New("the seal is not that of a run")
	}
	return &Seal{
		Text: text, Signer: token.PublicKey(c.Issuer), Format: c.Format, State: c.State,
		Frames: c.Frames, Events: c.Events, Head: c.Head, Start: b.Start, End: b.End,
	}, nil
}

// Run describes the run as the seal does, masked as its events are. It has no Events.
func (s *Seal) Run(trust token.Trust) event.Run {
	bounds := event.Detail{Start: &s.Start, End: s.End}
	redact.Stored(&bounds)
	return event.Run{
		Start: *bounds.Start, End: bounds.End, State: s.State, Count: s.Events, Head: s.Head,
		Signer: string(s.Signer), Trusted: trust(s.Signer, s.Start.Host),
	}
}
