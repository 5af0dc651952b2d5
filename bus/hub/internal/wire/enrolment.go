package wire

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
)

// The audiences keep one kind of JWT from being taken for another.
const (
	enrolmentAudience = "acrec-hub"
	proofAudience     = "acrec-hub-login"
)

// Both of these become part of a NATS subject.
var (
	tokenID     = regexp.MustCompile(`^[a-zA-Z0-9]+$`)
	machineName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)
)

// An Enrolment is the payload of a machine's token. Its issuer is the hub's
// public key, and its subject the machine's name.
type Enrolment struct {
	jwt.RegisteredClaims
	Key  token.PublicKey `json:"key"`
	Read bool            `json:"read,omitempty"`
	// ReadOnly takes away the right to add runs.
	ReadOnly bool `json:"read_only,omitempty"`
	// Admin allows revoking and saying what is kept, and no adding or reading of runs.
	Admin bool `json:"admin,omitempty"`
	// Issued is finer than iat, so that a machine can be enrolled again in the
	// second in which it was revoked.
	Issued event.Time `json:"issued"`
}

// NewEnrolment makes an enrolment that starts now.
func NewEnrolment(hub token.PublicKey, machine string, key token.PublicKey, lifetime time.Duration) *Enrolment {
	now := time.Now()
	return &Enrolment{Key: key, Issued: event.At(now), RegisteredClaims: jwt.RegisteredClaims{
		ID: rand.Text(), Issuer: string(hub), Subject: machine, Audience: jwt.ClaimStrings{enrolmentAudience},
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(lifetime)),
	}}
}

// ParseEnrolment checks that a token was made by the issuer that it names. It
// leaves to the caller whether that is the right hub, and whether it has expired.
func ParseEnrolment(text string) (*Enrolment, error) {
	var e Enrolment
	if err := token.Verify(text, &e, e.Hub, jwt.WithoutClaimsValidation()); err != nil {
		return nil, errors.New("the token is cut short or altered: its signature does not hold")
	}
	forHub := slices.Equal(e.Audience, []string{enrolmentAudience})
	if !forHub || e.ExpiresAt == nil || !tokenID.MatchString(e.ID) {
		return nil, errors.New("the token is not one that `acrec hub enroll` made")
	}
	return &e, CheckMachine(e.Subject)
}

// MayPush reports whether the token's holder can add runs.
func (e *Enrolment) MayPush() bool { return !e.Admin && !e.ReadOnly }

// Hub is the key of the hub that issued the token.
func (e *Enrolment) Hub() token.PublicKey { return token.PublicKey(e.Issuer) }

// Enrolments parses one hub's tokens, checking each signature only once.
type Enrolments struct {
	Hub    token.PublicKey
	parsed sync.Map // the token's text -> *Enrolment
}

// Parse is ParseEnrolment, and also refuses the token of another hub.
func (c *Enrolments) Parse(text string) (*Enrolment, error) {
	if e, ok := c.parsed.Load(text); ok {
		return e.(*Enrolment), nil
	}
	e, err := ParseEnrolment(text)
	if err != nil {
		return nil, err
	}
	if e.Hub() != c.Hub {
		return nil, errors.New("the token was issued by another hub")
	}
	c.parsed.Store(text, e)
	return e, nil
}

// CheckExpiry refuses a token that has expired.
func (e *Enrolment) CheckExpiry() error {
	if time.Now().Before(e.ExpiresAt.Time) {
		return nil
	}
	return Refuse("the token of %s expired at %s; enroll the machine again", e.Subject, e.ExpiresAt.UTC().Format(time.RFC3339))
}

// CheckMachine accepts the names that hosts have, and so no wildcard of NATS or of a shell.
func CheckMachine(name string) error {
	if len(name) > 253 || !machineName.MatchString(name) {
		return fmt.Errorf("%.60q is not a valid machine name: it takes no wildcards or spaces, only letters, digits and, after the first, . _ -", name)
	}
	return nil
}

// A Revocation withdraws every token that a machine was issued up to a time.
type Revocation struct {
	Machine string     `json:"machine"`
	Until   event.Time `json:"until"`
	// Key, if set, spares the tokens for the machine's other keys.
	Key token.PublicKey `json:"key,omitempty"`
}

// Covers reports whether a token is among those withdrawn.
func (r Revocation) Covers(e *Enrolment) bool {
	isNamed := r.Machine == e.Subject && (r.Key == "" || r.Key == e.Key)
	return isNamed && e.Issued <= r.Until && !e.Admin
}

// Prove shows that the caller holds key, to the server that chose the nonce.
func Prove(key token.Key, nonce []byte) (string, error) {
	return key.Sign(jwt.RegisteredClaims{Audience: jwt.ClaimStrings{proofAudience}, Subject: "nonce " + string(nonce)})
}

// CheckProof checks the result of Prove.
func CheckProof(proof string, key token.PublicKey, nonce []byte) error {
	return token.Verify(proof, &jwt.RegisteredClaims{}, func() token.PublicKey { return key },
		jwt.WithAudience(proofAudience), jwt.WithSubject("nonce "+string(nonce)))
}
