package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

// DefaultAddress is where a hub listens unless told otherwise.
const DefaultAddress = "127.0.0.1:" + defaultPort

const (
	defaultPort = "4222"
	dialTimeout = 5 * time.Second
	// firstTimeout is how long a request is waited for. It doubles after each
	// timeout, so that a slow link gets its time and a dead one is soon left.
	firstTimeout = 6 * time.Second
	// retryFor is how long one request is tried, at one node after another. It outlasts several elections.
	retryFor = time.Minute
)

// ErrRefused matches an error that trying again would not mend.
var ErrRefused = wire.ErrRefused

// A Target is a hub, and who to be there.
type Target struct {
	// Addresses holds HOST:PORT of one or more of the hub's nodes. They tell of the others.
	Addresses   []string
	Credentials *Credentials
	Key         token.Key
	// DaemonKeys are those of this machine's daemon. A hub takes only the enrolled
	// key's seals, so the daemon's runs are sent with the same statement, signed by Key.
	DaemonKeys []token.PublicKey
	// FormerKeys are those that Key replaced. Their runs are sent in the same way, unless the hub has revoked the key.
	FormerKeys []token.PublicKey
	// Waiting, if not nil, is told why a request has to be tried again.
	Waiting func(reason error)
}

// ParseAddresses reads a list such as "nats://a:4222,nats://b". TLS is used whatever the scheme.
func ParseAddresses(list string) ([]string, error) {
	var addresses []string
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || !isHubAddress(u) {
			return nil, fmt.Errorf("%.80q is not a hub's address, such as nats://%s", list, DefaultAddress)
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)))
	}
	return addresses, nil
}

func isHubAddress(u *url.URL) bool {
	knownScheme := u.Scheme == "nats" || u.Scheme == "tls"
	onlyHost := u.User == nil && strings.Trim(u.Path, "/") == ""
	return knownScheme && onlyHost && u.Hostname() != ""
}

// A Client is a machine's connection to a hub. It is not safe for concurrent use.
type Client struct {
	target Target
	// nodes holds every known address, the one in use first.
	nodes []string
	conn  *nats.Conn
	spool spool
	// unreachable is why a download gave up. Later ones then fail at once.
	unreachable error

	// seen is the Seen of the last reply, and listed is set once the hub has given a fresh list of runs.
	seen   uint64
	listed bool
	// expiredThrough has, for each series that was listed, the number of the last segment that expired.
	expiredThrough map[wire.Name]int

	enrolments wire.Enrolments
}

// Dial connects to a hub. If no node can be reached it fails at once; after
// that, the Client outlasts the loss of a node.
func Dial(ctx context.Context, target Target) (*Client, error) {
	if err := target.Credentials.checkKey(target.Key); err != nil {
		return nil, err
	}
	c := &Client{target: target, nodes: slices.Clone(target.Addresses), enrolments: wire.Enrolments{Hub: target.Credentials.enrolment.Hub()}}
	c.expiredThrough = map[wire.Name]int{}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	if _, err := c.call(ctx, wire.Request{Verb: wire.Hello}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection. Runs that were loaded stay readable.
func (c *Client) Close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// connect tries each node once. A refusal stands only if no node was merely out of reach.
func (c *Client) connect(ctx context.Context) error {
	var first error
	for range c.nodes {
		conn, err := c.dial(ctx, c.nodes[0])
		if err == nil {
			c.conn = conn
			return nil
		}
		if first == nil || errors.Is(first, ErrRefused) {
			first = err
		}
		c.nextNode()
	}
	return first
}

// nextNode gives up on the node in use, and puts it last.
func (c *Client) nextNode() {
	if c.conn != nil {
		for _, address := range c.conn.DiscoveredServers() {
			if _, address, _ = strings.Cut(address, "://"); !slices.Contains(c.nodes, address) {
				c.nodes = append(c.nodes, address)
			}
		}
	}
	c.Close()
	c.nodes = append(c.nodes[1:], c.nodes[0])
}

func (c *Client) dial(ctx context.Context, address string) (*nats.Conn, error) {
	credentials := c.target.Credentials
	conn, err := nats.Connect("tls://"+address,
		nats.Secure(pinnedTLS(credentials.certificate)), nats.Token(credentials.token),
		nats.Nkey(string(c.target.Key.Public()), func(nonce []byte) ([]byte, error) {
			proof, err := wire.Prove(c.target.Key, nonce)
			return []byte(proof), err
		}),
		nats.CustomInboxPrefix(wire.Inbox(credentials.enrolment.ID)),
		nats.NoReconnect(), nats.Timeout(dialTimeout), nats.FlusherTimeout(retryFor), nats.SetCustomDialer(dialer{ctx}), nats.SkipHostLookup(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints; a request reports its own failure
	)
	_, wrongCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return conn, nil
	case wrongCertificate:
		return nil, wire.Refuse("the server at %s is not the hub that issued these credentials: its certificate differs", address)
	case errors.Is(err, nats.ErrAuthorization):
		return nil, wire.Refuse("the hub at %s refused the token: it did not issue it", address)
	case errors.Is(err, nats.ErrSecureConnWanted), errors.Is(err, nats.ErrNkeysNotSupported):
		return nil, wire.Refuse("the server at %s is NATS, but no hub; `acrec hub serve --nats` puts one in front of it", address)
	case errors.Is(err, nats.ErrNoServers):
		err = errors.New("nothing is listening there")
	}
	return nil, fmt.Errorf("cannot reach the hub at %s: %w", address, err)
}

// A dialer makes connecting obey a context.
type dialer struct{ ctx context.Context }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, address)
}

// call sends a request until it is answered or refused, or retryFor has passed.
func (c *Client) call(ctx context.Context, request wire.Request) (wire.Reply, error) {
	request.Version, request.Token, request.Seen = wire.Version, c.target.Credentials.token, c.seen
	data, err := wire.Encode(request)
	if err != nil {
		return wire.Reply{}, err
	}
	deadline, timeout := time.Now().Add(retryFor), firstTimeout
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		reply, err := c.attempt(ctx, data, timeout)
		if !worthRetrying(ctx, err) || time.Now().After(deadline) {
			return reply, err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			timeout *= 2
		}
		if c.target.Waiting != nil {
			c.target.Waiting(err)
		}
		c.nextNode()
		if sleep(ctx, pause) != nil {
			return reply, err
		}
	}
}

func worthRetrying(ctx context.Context, err error) bool {
	return err != nil && !errors.Is(err, ErrRefused) && ctx.Err() == nil
}

// sleep returns ctx's error if that ends before the time is over.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (c *Client) attempt(ctx context.Context, data []byte, timeout time.Duration) (reply wire.Reply, err error) {
	if c.conn == nil {
		if err := c.connect(ctx); err != nil {
			return reply, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	subject := wire.Subject(c.conn.ConnectedServerId(), c.target.Credentials.enrolment.ID)
	message, err := c.conn.RequestWithContext(ctx, subject, data)
	switch {
	case err != nil:
		return reply, fmt.Errorf("the hub at %s does not answer: %w", c.nodes[0], err)
	case wire.Decode(message.Data, &reply) != nil:
		return reply, wire.Refuse("the hub's reply cannot be read: upgrade acrec on the hub and on this machine")
	case reply.Refused != "":
		return reply, wire.Refuse("the hub refused: %s", reply.Refused)
	case reply.Unavailable != "":
		return reply, fmt.Errorf("the hub at %s is unavailable: %s", c.nodes[0], reply.Unavailable)
	}
	c.seen = reply.Seen
	return reply, nil
}
