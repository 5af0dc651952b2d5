package main_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/madeup"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/flows"
)

// flowsServer sends each of three clients the file that it names.
const flowsServer = `
import socket
listener = socket.create_server(("0.0.0.0", 8000))
print("listening", flush=True)
for _ in range(3):
    connection, _ = listener.accept()
    with connection, open(connection.recv(100), "rb") as file:
        connection.sendall(file.read())
`

// flowsClient's timeout makes its connect a non-blocking one.
const flowsClient = `
import socket, sys
for name in sys.argv[3:]:
    with socket.create_connection((sys.argv[1], 8000), timeout=float(sys.argv[2]) or None) as s:
        s.sendall(name.encode())
        print(s.recv(100).decode())
`

// skewed seals a copy of the host's only run, as a clock that is ahead would have stamped it.
// A process cannot be given a wall clock of its own.
func (h *hubHost) skewed(ahead time.Duration) string {
	paths, _ := filepath.Glob(h.Home + "/store/runs/*")
	run := archive.Open(paths[0]).Run(token.TrustAny)
	events := run.Events
	run.Start.Time, run.End.Time = run.Start.Time.Add(ahead), run.End.Time.Add(ahead)
	run.Events = func(yield func(*event.Event) bool) {
		events(func(e *event.Event) bool {
			moved := *e
			if moved.Time = e.Time.Add(ahead); e.Kind == event.KindRunStart {
				moved.Start = &run.Start
			}
			return yield(&moved)
		})
	}
	hubCheck(h.t, madeup.Write(h.Path("skewed.acrec"), h.key(), run))
	return h.Path("skewed.acrec")
}

func TestFlowsNameBothEndsOfAForbiddenRead(t *testing.T) {
	for _, monitor := range []string{"ptrace", "auto"} {
		t.Run(monitor, func(t *testing.T) {
			t.Parallel()
			python := need.Program(t, "python3")
			hosts := newHubNetwork(t, "files", "honest", "nosy", "judge")
			server, honest, nosy, judge := hosts[0], hosts[1], hosts[2], hosts[3]
			judge.acrec("hub", "init", "hub").Exits(0)
			judge.enroll(hosts...)
			_, address := judge.serve(judge.ip + ":4222")
			judge.Write("p.yaml", "version: 1\nfiles:\n  read:\n    deny: [private/**]\n")
			server.Write("public/a", "hello")
			server.Write("private/b", "secret")

			record := func(args ...string) []string {
				return hubArgs(address, "record", append([]string{"--monitor", monitor, "--", python, "-I", "-c"}, args...)...)
			}
			serving := server.start(record(flowsServer)...)
			serving.await("listening")
			honest.acrec(record(flowsClient, server.ip, "0", "public/a")...).Exits(0).Says("hello")
			nosy.acrec(record(flowsClient, server.ip, "60", "private/b", "public/a")...).Exits(0).Says("secret")
			serving.exits(0)

			judge.via(address, "project flows", "--policy", "p.yaml").Exits(1).Says("FORBIDDEN (file-read)", "on nosy", "on files")
			judge.Write("early.yaml", "version: 1\nexec:\n  deny: ['**/python*']\n")
			judge.via(address, "project flows", "--policy", "early.yaml").Exits(1).Says("outside these connections")
			judge.via(address, "project flows").Exits(0).Says("3 matched, 0 unmatched")
			judge.via(address, "project flows", "--host", "files").Exits(0).Says("0 matched, 3 unmatched")
			for _, ahead := range []time.Duration{0, 30 * time.Second, -30 * time.Second} {
				runs := []string{"--trust", "any", server.skewed(ahead), honest.skewed(0), nosy.skewed(0)}
				flowsBlame(judge, runs, ahead)
				flowsReplayInOrder(judge, runs)
			}
		})
	}
}

func flowsBlame(judge *hubHost, runs []string, ahead time.Duration) {
	var result flows.Result
	judge.acrec(append([]string{"project", "flows", "--policy", "p.yaml", "--format", "json"}, runs...)...).Exits(1).JSON(&result)
	var got []string
	for _, f := range result.Flows {
		for _, e := range f.Effects {
			if f.Client != nil {
				got = append(got, strings.Join([]string{f.Client.Host, f.Server.Host, filepath.Base(e.Target), e.Rule}, " "))
			}
		}
	}
	if want := []string{"honest files a ", "nosy files b file-read", "nosy files a "}; !slices.Equal(got, want) {
		judge.t.Errorf("with the server %s ahead: got %q, want %q", ahead, got, want)
	}
	// The reference is "files", which comes first by name.
	if len(result.Skews) != 2 || (result.Skews[1].Ahead+ahead).Abs() > 10*time.Second {
		judge.t.Errorf("with the server %s ahead: got the skews %+v", ahead, result.Skews)
	}
	var report struct {
		Findings []struct{ Clients []flows.End }
	}
	judge.acrec(append([]string{"project", "compliance", "--policy", "p.yaml", "--format", "json"}, runs...)...).Exits(1).Says("on files while serving").JSON(&report)
	if f := report.Findings; len(f) != 1 || len(f[0].Clients) != 1 || f[0].Clients[0].Host != "nosy" {
		judge.t.Errorf("with the server %s ahead: got the findings %+v", ahead, f)
	}
}

func flowsReplayInOrder(judge *hubHost, runs []string) {
	made, accepted := map[string]bool{}, 0
	for line := range strings.Lines(judge.acrec(append([]string{"replay", "--op", "connect,accept", "--format", "json"}, runs...)...).Exits(0).Stdout) {
		var e struct {
			Op  event.Op
			Net event.Net
		}
		hubCheck(judge.t, json.Unmarshal([]byte(line), &e))
		if e.Op == event.OpConnect {
			made[e.Net.Local] = true
		} else if made[e.Net.Address] {
			accepted++
		}
	}
	if accepted != 3 {
		judge.t.Errorf("%d of the 3 accepts come after their connects", accepted)
	}
}
