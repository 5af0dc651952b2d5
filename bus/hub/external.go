package hub

import (
	"fmt"

	"github.com/nats-io/nats.go"
)

// ExternalNATS names NATS servers, with JetStream, that someone else runs.
// Machines still connect to the hub, and need no account there.
type ExternalNATS struct {
	// URL lists the servers, with commas between. It may hold a user and password, or a token.
	URL string
	// Credentials is a NATS .creds file, CA the servers' root certificate, and
	// Certificate and Key the hub's own for mutual TLS. Each may be empty.
	Credentials, CA, Certificate, Key string
	// Replicas is for streams that do not exist yet. Zero means three in a cluster, and otherwise one.
	Replicas int
}

func (e ExternalNATS) connect(log func(string, ...any)) (conn *nats.Conn, replicas int, err error) {
	options := []nats.Option{
		nats.Name("acrec hub"), nats.MaxReconnects(-1),
		nats.ReconnectBufSize(-1), // the machine repeats a request that fails
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log("%v", err) }),
	}
	if e.Credentials != "" {
		options = append(options, nats.UserCredentials(e.Credentials))
	}
	if e.CA != "" {
		options = append(options, nats.RootCAs(e.CA))
	}
	if e.Certificate != "" || e.Key != "" {
		options = append(options, nats.ClientCert(e.Certificate, e.Key))
	}
	if conn, err = nats.Connect(e.URL, options...); err != nil {
		return nil, 0, fmt.Errorf("cannot connect to the NATS servers of --nats: %w", err) // the URL may hold a password
	}
	const neededPayload = 1 << 20
	if limit := conn.MaxPayload(); limit < neededPayload {
		conn.Close()
		return nil, 0, fmt.Errorf("the NATS servers' max_payload is %d bytes, and a hub needs the default of 1 MiB", limit)
	}
	if replicas = e.Replicas; replicas == 0 && conn.ConnectedClusterName() != "" {
		replicas = clusterSize
	}
	return conn, max(1, replicas), nil
}
