package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/node"
	"github.com/acrec/acrec/bus/hub/internal/service"
)

// DefaultMetricsAddress is where a node tells of its health. If another has that port, it takes a free one.
const DefaultMetricsAddress = "127.0.0.1:9422"

// A monitor serves a node's health and metrics over HTTP.
type monitor struct {
	node         *node.Node
	requests     *service.Service
	clustered    bool
	failedSweeps atomic.Int64
}

func (m *monitor) listen(address string, log func(string, ...any)) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if address == DefaultMetricsAddress && errors.Is(err, syscall.EADDRINUSE) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if err := m.health(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		m.writeMetrics(r.Context(), w)
	})
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	log("/healthz and /metrics are at http://%s", listener.Addr())
	return func() { server.Close() }, nil
}

// health says why the node cannot store a run now, or is nil.
func (m *monitor) health(ctx context.Context) error {
	l := m.requests.Ledger()
	if l == nil {
		return errors.New("the node is starting, or waiting for the other nodes")
	}
	if err := m.node.WriteFailure(); err != nil {
		return fmt.Errorf("the node cannot write to its disk: %w", err)
	}
	if err := errors.Join(l.RunsBarrier(ctx), l.CatchUp(ctx)); err != nil {
		return fmt.Errorf("the storage does not answer (a cluster needs a majority of its nodes): %w", err)
	}
	if m.requests.Full() {
		return errors.New("the storage is full")
	}
	return nil
}

func (m *monitor) writeMetrics(ctx context.Context, w io.Writer) {
	family := func(name, kind, help string) func(labels string, value int64) {
		fmt.Fprintf(w, "# HELP acrec_hub_%s %s\n# TYPE acrec_hub_%[1]s %[3]s\n", name, help, kind)
		return func(labels string, value int64) { fmt.Fprintf(w, "acrec_hub_%s%s %d\n", name, labels, value) }
	}
	flag := map[bool]int64{true: 1}
	family("healthy", "gauge", "Whether /healthz answers ok.")("", flag[m.health(ctx) == nil])
	if m.clustered {
		family("leader", "gauge", "Whether this node leads the list of runs.")("", flag[m.node.Leads(ledger.CatalogStream)])
		family("current", "gauge", "Whether this node's own copy has caught up.")("", flag[m.node.Current(ledger.RunsStream, ledger.CatalogStream)])
	}
	counts := &m.requests.Counts
	requests := family("requests_total", "counter", "Requests to this node.")
	requests(`{result="answered"}`, counts.Answered.Load())
	requests(`{result="refused"}`, counts.Refused.Load())
	requests(`{result="unavailable"}`, counts.Unavailable.Load())
	family("no_room_total", "counter", "Requests that this node refused over a quota or the hub's size.")("", counts.NoRoom.Load())
	family("received_bytes_total", "counter", "The size of the requests to this node.")("", counts.Bytes.Load())
	family("retention_failures_total", "counter", "Times that this node could not apply the retention.")("", m.failedSweeps.Load())
	l := m.requests.Ledger()
	if l == nil {
		return
	}
	retention, _ := l.Retention()
	family("lost_entries", "gauge", "Entries that are gone from the list of runs through damage.")("", int64(l.Lost()))
	family("holds", "gauge", "Holds in force.")("", int64(len(retention.Holds)))
	family("max_size_bytes", "gauge", "The limit on the size of all runs, or 0.")("", retention.MaxSize)
	usage := l.Usage()
	byMachine := func(name, kind, help string, value func(Usage) int64) {
		sample := family(name, kind, help)
		for _, u := range usage {
			sample(fmt.Sprintf("{machine=%q}", u.Machine), value(u))
		}
	}
	byMachine("runs", "gauge", "Runs that the hub holds.", func(u Usage) int64 { return int64(u.Runs) })
	byMachine("stored_bytes", "gauge", "Their size, as limits count it.", func(u Usage) int64 { return u.Bytes })
	byMachine("quota_bytes", "gauge", "The machine's quota, or 0.", func(u Usage) int64 { return u.Quota })
	byMachine("expired_runs_total", "counter", "Runs that have expired.", func(u Usage) int64 { return int64(u.Expired) })
}
