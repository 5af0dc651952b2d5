package node

import (
	"crypto/subtle"
	"encoding/base64"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// A door decides who may connect.
type door struct {
	server     *server.Server
	enrolments wire.Enrolments
	// The secrets never leave the process. They let its own connections in.
	machinesSecret, storeSecret string
}

// grace is how long a connection outlasts its token.
const grace = 30 * time.Second

// Check lets in a machine that has a token of this hub and holds the key named
// in it. NATS can give no reason for turning a client away, so a token that has
// expired or been revoked is let in too, and the service refuses it in words.
func (d *door) Check(client server.ClientAuthentication) bool {
	options := client.GetOpts()
	switch {
	case same(options.Token, d.machinesSecret):
		return d.register(client, machinesAccount, &server.User{})
	case same(options.Token, d.storeSecret):
		return d.register(client, StoreAccount, &server.User{})
	}
	machine, err := d.enrolments.Parse(options.Token)
	proof, _ := base64.RawURLEncoding.DecodeString(options.Sig)
	if err != nil || wire.CheckProof(string(proof), machine.Key, client.GetNonce()) != nil {
		return false
	}
	return d.register(client, machinesAccount, &server.User{
		Username:           machine.Subject,
		ConnectionDeadline: time.Now().Add(max(0, time.Until(machine.ExpiresAt.Time)) + grace),
		Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{wire.Subject(d.server.ID(), machine.ID)}},
			Subscribe: &server.SubjectPermission{Allow: []string{wire.Inbox(machine.ID) + ".>"}},
		},
	})
}

func (d *door) register(client server.ClientAuthentication, account string, user *server.User) bool {
	var err error
	if user.Account, err = d.server.LookupAccount(account); err == nil {
		client.RegisterUser(user)
	}
	return err == nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
