package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/guard/token"
)

// A Grant is what a machine is to be allowed.
type Grant struct {
	// Machine is the only host name under which it can add runs, and Key the only signer.
	Machine string
	Key     token.PublicKey
	// Read lets it read every machine's runs.
	Read bool
	// ReadOnly lets it do that and no more.
	ReadOnly bool
	Lifetime time.Duration
}

// Enroll issues credentials. The hub need not be running, and need not be told.
func (f *Folder) Enroll(g Grant) (*Credentials, error) {
	_, badKey := g.Key.Ed25519()
	if err := cmp.Or(wire.CheckMachine(g.Machine), badKey); err != nil {
		return nil, err
	}
	if g.Lifetime <= 0 {
		return nil, errors.New("a token's lifetime must be more than zero")
	}
	e := wire.NewEnrolment(f.public, g.Machine, g.Key, g.Lifetime)
	e.Read, e.ReadOnly = g.Read || g.ReadOnly, g.ReadOnly
	credentials, err := f.issue(e)
	if err != nil {
		return nil, err
	}
	return credentials, durable.WriteFile(f.path(enrolledFolder, e.ID), []byte(credentials.token))
}

func (f *Folder) issue(e *wire.Enrolment) (*Credentials, error) {
	key, err := token.LoadKey(f.path(signingKeyFile))
	if err != nil {
		return nil, err
	}
	if key.Public() != f.public {
		return nil, fmt.Errorf("%s is not the key of %s", f.path(signingKeyFile), f.path(publicKeyFile))
	}
	text, err := key.Sign(e)
	return &Credentials{token: text, enrolment: e, certificate: f.certificate}, err
}

// A Machine is one token that was issued from a folder.
type Machine struct {
	Name string          `json:"machine"`
	Key  token.PublicKey `json:"key"`
	// Read says whether it may read runs.
	Read     bool       `json:"read"`
	ReadOnly bool       `json:"read_only"`
	Issued   event.Time `json:"issued"`
	Expires  event.Time `json:"expires"`
	Revoked  bool       `json:"revoked"`
}

// Machines lists the tokens that were issued from this folder, by name and then by age.
func (f *Folder) Machines() ([]Machine, error) {
	names, err1 := durable.Names(f.path(enrolledFolder))
	revocations, err2 := f.revocations()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	var machines []Machine
	for _, name := range names {
		text, err := os.ReadFile(f.path(enrolledFolder, name))
		if err != nil {
			return nil, err
		}
		e, err := wire.ParseEnrolment(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path(enrolledFolder, name), err)
		}
		machines = append(machines, Machine{
			Name: e.Subject, Key: e.Key, Read: e.Read, ReadOnly: e.ReadOnly, Issued: e.Issued, Expires: event.At(e.ExpiresAt.Time),
			Revoked: slices.ContainsFunc(revocations, func(r wire.Revocation) bool { return r.Covers(e) }),
		})
	}
	slices.SortFunc(machines, func(a, b Machine) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Issued, b.Issued)) })
	return machines, nil
}

func (f *Folder) revocations() ([]wire.Revocation, error) {
	names, err := durable.Names(f.path(revokedFolder))
	var all []wire.Revocation
	for _, name := range names {
		machine, rest, _ := strings.Cut(name, "@")
		digits, key, _ := strings.Cut(rest, "@")
		until, bad := strconv.ParseInt(digits, 10, 64)
		if bad != nil || wire.CheckMachine(machine) != nil {
			return nil, fmt.Errorf("%s is not a revocation", f.path(revokedFolder, name))
		}
		all = append(all, wire.Revocation{Machine: machine, Until: event.Time(until), Key: token.PublicKey(key)})
	}
	return all, err
}

// Revoke withdraws every token so far issued to a machine, for a key, or both; the other may be empty.
// It notes that in the folder, from which a node takes it when it starts, and tells the
// hub: at addresses, or else through the nodes that serve this folder. It
// reports whether there was a hub to tell.
func (f *Folder) Revoke(ctx context.Context, machine string, key token.PublicKey, addresses []string) (told bool, err error) {
	revocations, err := f.noteRevocations(machine, key)
	if err != nil {
		return false, err
	}
	client, err := f.dialAsOperator(ctx, addresses)
	if errors.Is(err, errNotServed) {
		return false, nil
	}
	if err == nil {
		defer client.Close()
	}
	for _, r := range revocations {
		if err == nil {
			_, err = client.call(ctx, wire.Request{Verb: wire.Revoke, Revocation: r})
		}
	}
	if err != nil {
		return false, fmt.Errorf("the revocation is not in force until a node starts from %s, or you repeat this: %w", f.dir, err)
	}
	return true, nil
}

func (f *Folder) noteRevocations(machine string, key token.PublicKey) (all []wire.Revocation, err error) {
	machines, err := f.Machines()
	if err != nil {
		return nil, err
	}
	until := map[string]event.Time{}
	for _, m := range machines {
		isNamed := cmp.Or(machine, m.Name) == m.Name && cmp.Or(key, m.Key) == m.Key
		if isNamed && (machine != "" || key != "") {
			until[m.Name] = max(event.At(time.Now()), m.Issued)
		}
	}
	switch {
	case len(until) == 0 && key != "":
		return nil, fmt.Errorf("no such machine was enrolled from %s with the key %s; `acrec hub machines %[1]s` lists them", f.dir, key)
	case len(until) == 0:
		return nil, fmt.Errorf("no machine named %.60q was enrolled from %s; `acrec hub machines %[2]s` lists them", machine, f.dir)
	}
	for name, t := range until {
		all = append(all, wire.Revocation{Machine: name, Until: t, Key: key})
		file := strings.TrimSuffix(fmt.Sprintf("%s@%d@%s", name, t, key), "@")
		err = errors.Join(err, durable.WriteFile(f.path(revokedFolder, file), nil))
	}
	return all, err
}

var errNotServed = errors.New("no node is serving from this folder; start one, or give the hub's address with --hub")

// dialAsOperator connects to addresses, or else to the nodes that serve this folder.
func (f *Folder) dialAsOperator(ctx context.Context, addresses []string) (_ *Client, err error) {
	if len(addresses) == 0 {
		if addresses, err = durable.Names(f.path(servingFolder)); len(addresses) == 0 {
			return nil, cmp.Or(err, errNotServed)
		}
	}
	key := token.NewKey()
	admin := wire.NewEnrolment(f.public, "admin", key.Public(), time.Hour)
	admin.Admin = true
	credentials, err := f.issue(admin)
	if err != nil {
		return nil, err
	}
	return Dial(ctx, Target{Addresses: addresses, Credentials: credentials, Key: key})
}
