package hub

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/node"
	"github.com/acrec/acrec/bus/hub/internal/service"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/durable"
)

// clusterSize is the number of nodes in a cluster, each with a copy of every run.
const clusterSize = 3

// ServeOptions describes one node of a hub.
type ServeOptions struct {
	// Listen is HOST:PORT for machines; by default DefaultAddress.
	Listen string
	// Data is the folder for the streams; by default it lies in the hub's.
	Data string

	// Cluster is HOST:PORT for the other two nodes, whose own are in Peers.
	Cluster string
	Peers   []string
	// Name tells the nodes apart, and must never change. It is by default made from Cluster.
	Name string

	// NATS keeps the streams on servers that are already running.
	NATS ExternalNATS

	// Metrics is HOST:PORT for /healthz and /metrics. Without it they are not served.
	Metrics string

	// OpenIndex opens this node's search index, in a folder. Without it, searches fetch the runs.
	OpenIndex func(dir string) Index

	// Log is told of refusals and faults, and Ready is called with the address
	// once runs can be stored. Either may be nil.
	Log   func(format string, args ...any)
	Ready func(address string)
}

// Serve runs a node until ctx ends.
func (f *Folder) Serve(ctx context.Context, o ServeOptions) error {
	if o.Log == nil {
		o.Log = func(string, ...any) {}
	}
	settings, err := f.nodeOptions(o)
	if err != nil {
		return err
	}
	if settings.Data != "" {
		release, err := claimData(settings.Data, settings.Name)
		if err != nil {
			return err
		}
		defer release()
	}
	n, err := node.Start(settings)
	if err != nil {
		return fmt.Errorf("cannot start the hub: %w", err)
	}
	defer n.Stop()
	// This precedes the reading of revocations, so that Revoke cannot fall between the two.
	if serving := f.path(servingFolder, n.Address()); durable.WriteFile(serving, nil) == nil { // a folder of keys may be read-only
		defer os.Remove(serving)
	}
	return f.serve(ctx, n, settings.Data, o)
}

func (f *Folder) nodeOptions(o ServeOptions) (node.Options, error) {
	settings := node.Options{
		Name: standalone, Listen: cmp.Or(o.Listen, DefaultAddress), Cluster: o.Cluster, Peers: o.Peers,
		TLS: pinnedTLS(f.certificate), Hub: f.public, Log: o.Log,
	}
	clustered := o.Cluster != "" || len(o.Peers) > 0 || o.Name != ""
	switch {
	case o.NATS.URL != "" && (clustered || o.Data != ""):
		return settings, errors.New("with --nats the runs are kept there, so --data, --cluster, --peer and --name do not apply")
	case o.NATS.URL == "" && o.NATS != ExternalNATS{}:
		return settings, errors.New("--replicas and the --nats-... flags need --nats")
	case clustered && (o.Cluster == "" || len(o.Peers) < clusterSize-1):
		return settings, errors.New("a cluster has three nodes: give this one's address with --cluster, and the other two with --peer")
	case clustered:
		settings.Name = cmp.Or(o.Name, nodeName(o.Cluster))
	}
	if o.NATS.URL == "" {
		settings.Data = cmp.Or(o.Data, f.path(dataFolder))
	}
	identity, err := tls.LoadX509KeyPair(f.path(certificateFile), f.path(tlsKeyFile))
	settings.TLS.Certificates = []tls.Certificate{identity}
	return settings, errors.Join(err, settings.Check())
}

func (f *Folder) serve(ctx context.Context, n *node.Node, data string, o ServeOptions) error {
	machines, err := n.ConnectToMachines()
	if err != nil {
		return err
	}
	defer machines.Close()
	requests, err := service.Start(machines, f.public, n.WriteFailure, o.Log)
	if err != nil {
		return err
	}
	m := &monitor{node: n, requests: requests, clustered: o.Cluster != ""}
	stopMonitor, err := m.listen(o.Metrics, o.Log)
	if err != nil {
		return err
	}
	defer stopMonitor()
	store, replicas, err := connectStore(n, o)
	if err != nil {
		return err
	}
	defer store.Close()

	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(n.Failed(), stop)()
	l, err := f.awaitLedger(running, store, replicas, o.Log)
	if err == nil {
		err = syncFolders(data)
	}
	if err == nil {
		if o.OpenIndex != nil {
			dir := filepath.Join(cmp.Or(data, f.path()), indexFolder)
			x := newIndexer(l, f.public, func() Index { return o.OpenIndex(dir) }, o.Log)
			requests.UseSearch(x.search)
			var indexing sync.WaitGroup
			indexing.Go(func() { x.run(running) })
			defer indexing.Wait()
		}
		requests.Use(l)
		if awaitCopies(running, n, o) && o.Ready != nil {
			o.Ready(n.Address())
		}
		var sweeper sync.WaitGroup
		sweeper.Go(func() { m.sweepOften(running, l, o.Log) })
		reportLeadership(running, n, o)
		sweeper.Wait()
	}
	if running.Err() != nil {
		return context.Cause(n.Failed())
	}
	return err
}

func connectStore(n *node.Node, o ServeOptions) (conn *nats.Conn, replicas int, err error) {
	if o.NATS.URL != "" {
		return o.NATS.connect(o.Log)
	}
	replicas = 1
	if o.Cluster != "" {
		replicas = clusterSize
	}
	conn, err = n.ConnectToStore()
	return conn, replicas, err
}

// awaitLedger tries until the streams answer, which in a cluster takes an election.
func (f *Folder) awaitLedger(ctx context.Context, store *nats.Conn, replicas int, log func(string, ...any)) (*ledger.Ledger, error) {
	revocations, err1 := f.revocations()
	js, err2 := jetstream.New(store, jetstream.WithDefaultTimeout(ledger.StepTimeout))
	secret, err3 := f.secret()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	for lastLogged := time.Now(); ; {
		l, err := openLedger(ctx, js, replicas, secret, revocations)
		if err == nil || errors.Is(err, ErrRefused) {
			return l, err
		}
		if time.Since(lastLogged) > 10*time.Second {
			log("waiting for JetStream (a cluster needs all three nodes at first, and later two): %v", err)
			lastLogged = time.Now()
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// secret is known to every node, and to nobody who has only the storage.
func (f *Folder) secret() ([]byte, error) {
	identity, err := tls.LoadX509KeyPair(f.path(certificateFile), f.path(tlsKeyFile))
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, key, nil, "acrec hub catalog", sha256.Size)
}

func openLedger(ctx context.Context, js jetstream.JetStream, replicas int, secret []byte, revocations []wire.Revocation) (*ledger.Ledger, error) {
	l, err := ledger.Open(ctx, js, replicas, secret)
	for _, r := range revocations {
		if err == nil {
			err = l.Revoke(ctx, r)
		}
	}
	if err == nil {
		err = l.CatchUp(ctx)
	}
	return l, err
}

// awaitCopies waits until a cluster's node has its own copy of the streams, and so
// could stand in for another. A node with a new disk answers machines through its
// peers long before it counts towards a majority.
func awaitCopies(ctx context.Context, n *node.Node, o ServeOptions) bool {
	for o.Cluster != "" && !n.Current(ledger.RunsStream, ledger.CatalogStream) {
		if sleep(ctx, 100*time.Millisecond) != nil {
			return false
		}
	}
	return true
}

// reportLeadership waits for the end, and says when a node of a cluster becomes its leader or ceases to be.
func reportLeadership(ctx context.Context, n *node.Node, o ServeOptions) {
	for led := false; ctx.Err() == nil; _ = sleep(ctx, 250*time.Millisecond) {
		leads := o.Cluster != "" && n.Leads(ledger.CatalogStream)
		if leads && !led {
			o.Log("this node is now the leader")
		} else if led && !leads {
			o.Log("this node is no longer the leader")
		}
		led = leads
	}
}
