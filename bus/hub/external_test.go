package hub

import (
	"context"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// ordinaryNATS starts servers with NATS's default limits and a password, and returns their URL.
func ordinaryNATS(t *testing.T, nodes int) (string, jetstream.JetStream) {
	var routes []*url.URL
	var ports []int
	for range nodes {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		routes, ports = append(routes, &url.URL{Scheme: "nats", Host: free.Addr().String()}), append(ports, free.Addr().(*net.TCPAddr).Port)
		free.Close()
	}
	var address string
	for i, port := range ports {
		options := &server.Options{
			ServerName: string(rune('a' + i)), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(), Username: "user", Password: "secret",
		}
		if nodes > 1 {
			options.Cluster, options.Routes = server.ClusterOpts{Name: "theirs", Host: "127.0.0.1", Port: port}, routes
		}
		s, err := server.NewServer(options)
		check(t, err)
		s.Start()
		t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
		if !s.ReadyForConnections(time.Minute) {
			t.Fatal("NATS did not start")
		}
		address = "nats://user:secret@" + s.Addr().String()
	}
	conn, err := nats.Connect(address)
	check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	check(t, err)
	return address, js
}

func TestAHubOnTheUsersOwnCluster(t *testing.T) {
	address, js := ordinaryNATS(t, 3)
	options := ServeOptions{NATS: ExternalNATS{URL: address}}
	h := newHub(t, options)
	a, r := h.enroll("a"), newRun("a", "1", 10, 3<<20, 10) // one frame is larger than their max_payload
	a.mustPush(r)

	second := &testHub{Folder: h.Folder, t: t, address: "127.0.0.1:0"}
	second.start(options)
	h.stop()
	a.Addresses = append(a.Addresses, second.address)
	a.has(r)
	if a.mustPush(r).New {
		t.Error("a second hub on the same streams took the run again")
	}
	stream, err := js.Stream(t.Context(), ledger.RunsStream)
	check(t, err)
	if got := stream.CachedInfo().Config.Replicas; got != 3 {
		t.Errorf("the stream has %d replicas", got)
	}

	// A leader that was cut off answers from the copy that it had then.
	var cutOff atomic.Bool
	stale, err := ledger.Open(t.Context(), staleJetStream{js, &cutOff}, 3, nil)
	check(t, err)
	check(t, stale.CatalogBarrier(t.Context()))
	cutOff.Store(true)
	a.mustPush(newRun("a", "2"))
	if stale.CatalogBarrier(t.Context()) == nil {
		t.Error("a list that lacks an acknowledged run was taken for fresh")
	}
	cutOff.Store(false)
	check(t, stale.CatchUp(t.Context()))
	before := stale.Seen()
	a.runs()
	if check(t, stale.CatchUp(t.Context())); stale.Seen() == before {
		t.Error("a reader was given the list without a write that proves a majority")
	}
}

type staleJetStream struct {
	jetstream.JetStream
	cutOff *atomic.Bool
}

type staleStream struct {
	jetstream.Stream
	cutOff *atomic.Bool
}

func (js staleJetStream) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := js.JetStream.Stream(ctx, name)
	return staleStream{stream, js.cutOff}, err
}

func (s staleStream) GetMsg(ctx context.Context, seq uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	if s.cutOff.Load() {
		return nil, jetstream.ErrMsgNotFound
	}
	return s.Stream.GetMsg(ctx, seq, options...)
}

func TestWhoeverRunsTheStorageCannotMakeUpARun(t *testing.T) {
	address, js := ordinaryNATS(t, 1)
	options := ServeOptions{NATS: ExternalNATS{URL: address}}
	a := newHub(t, options).enroll("a")
	newHub(t, options).enroll("a").mustPush(newRun("a", "1")) // through a hub with other keys

	l, err := ledger.Open(t.Context(), js, 1, nil)
	check(t, err)
	r := newRun("a", "2")
	request, seal := r.append(t, 0, 1), r.finish(t, token.NewKey()).Seal
	tail, err := l.Tail(t.Context(), request.Run)
	check(t, err)
	check(t, l.Append(t.Context(), tail, r.frames, []runfile.Chain{request.After}))
	check(t, l.Close(t.Context(), tail, seal))
	check(t, l.Announce(t.Context(), wire.Summarize(&r.start, event.Sealed), a.Credentials.token, tail.Size))

	runs := a.runs()
	if len(runs) != 2 || runs[0].Trusted || runs[1].Trusted || runs[1].State != event.Sealed {
		t.Errorf("got %+v, want two sealed runs that are not trusted", runs)
	}
}

func TestServeRefusesWhatWouldLoseRuns(t *testing.T) {
	address, js := ordinaryNATS(t, 1)
	h := newHub(t, ServeOptions{})
	fails := func(options ServeOptions, want string) {
		t.Helper()
		options.Listen = "127.0.0.1:0"
		options.Ready = func(string) { t.Fatalf("served, and should have said %q", want) }
		if err := h.Serve(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	fails(ServeOptions{}, "another node is serving")
	h.stop()
	peer, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer peer.Close()
	peers := []string{peer.Addr().String(), peer.Addr().String()}
	fails(ServeOptions{Cluster: "127.0.0.1:0", Peers: peers}, "cannot join a cluster")
	fails(ServeOptions{Cluster: "127.0.0.1:0", Peers: peers[:1]}, "three nodes")
	fails(ServeOptions{NATS: ExternalNATS{URL: strings.Replace(address, "user", "nobody", 1)}}, "Authorization Violation")
	fails(ServeOptions{NATS: ExternalNATS{URL: address, Replicas: 3}}, "replicas")
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: ledger.RunsStream, MaxAge: time.Hour})
	check(t, err)
	fails(ServeOptions{NATS: ExternalNATS{URL: address}}, "would lose evidence")
	_, err = js.UpdateStream(t.Context(), jetstream.StreamConfig{Name: ledger.RunsStream, Metadata: map[string]string{ledger.FormatKey: "3"}})
	check(t, err)
	fails(ServeOptions{NATS: ExternalNATS{URL: address}}, "upgrade acrec")
}

func TestAFullHubSaysSoAndKeepsWhatItHas(t *testing.T) {
	address, js := ordinaryNATS(t, 1)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: ledger.RunsStream, Subjects: []string{"acrec.runs.>"}, MaxBytes: 100 << 10, Discard: jetstream.DiscardNew,
	})
	check(t, err)
	a, small := newHub(t, ServeOptions{NATS: ExternalNATS{URL: address}}).enroll("a"), newRun("a", "1", 10)
	a.mustPush(small)
	_, err = a.push(newRun("a", "2", 200<<10))
	refused(t, err, "its storage is full")
	a.has(small)
}
