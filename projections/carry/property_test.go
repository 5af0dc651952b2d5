package carry_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

const rules = `
extends: builtin
files:
  read:
    deny: ["src/**/*.pem", {path: "/w/secret", not_by: [git]}, {path: "/w/plan", under: [make]}, {path: "/w/notes", under: [deploy.sh]}]
exec: {deny: [/usr/bin/curl, /w/deploy.sh]}
network: {deny: ["*.evil.test"]}
`

// A generator makes up a run, in which a few processes act at random on a few names.
type generator struct {
	*rand.Rand
	events  events
	running []int32
	lastPID int32
	folders []string
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) add(steps ...events) { g.events = append(g.events, slices.Concat(steps...)...) }

// fork gives out few pids, so that they are used again.
func (g *generator) fork(parent int32) int32 {
	for g.lastPID = g.lastPID%40 + 1; slices.Contains(g.running, g.lastPID) || g.lastPID == parent; {
		g.lastPID = g.lastPID%40 + 1
	}
	g.add(events{sample.Fork(parent, g.lastPID)})
	return g.lastPID
}

func (g *generator) act() {
	pid, made := pick(g, g.running...), pick(g, "/usr/local/bin/git", "/usr/local/bin/npm", "/w/bin/git", "/tmp/tool", "/w/node_modules/husky/husky")
	switch g.IntN(16) {
	case 0, 1:
		if len(g.running) < 12 {
			g.running = append(g.running, g.fork(pid))
		}
	case 2:
		if pid != g.running[0] {
			g.add(exits(pid))
			g.running = slices.DeleteFunc(g.running, func(other int32) bool { return other == pid })
		}
	case 3, 4:
		g.add(runs(pid, pick(g, made, made, "/usr/bin/git", "/usr/bin/make", "/usr/bin/npm", "/usr/bin/codex")))
	case 5:
		g.add(runs(pid, "/usr/bin/bash", "deploy.sh"), reads(pid, pick(g, "/w/deploy.sh", "/opt/deploy.sh")))
	case 6:
		if len(g.running) < 12 {
			child := g.fork(pid)
			g.add(sample.InstallScript(pid, child, pick(g, "husky", "evil"), "node x.js")[1:])
			g.running = append(g.running, child)
		}
	case 7:
		g.add(writes(pid, made))
	case 8:
		child := g.fork(pid)
		g.add(runs(child, "/usr/bin/cp"), reads(child, pick(g, "/usr/bin/curl", "/usr/bin/git")), does(child, event.OpUnlink, made, ""), writes(child, made), exits(child))
	case 9:
		g.add(does(pid, pick(g, event.OpUnlink, event.OpRename), made, ""))
		if e := &g.events[len(g.events)-1]; e.Op == event.OpRename {
			e.To = path.Join(path.Dir(made), "moved", path.Base(made))
			g.add(runs(pick(g, g.running...), e.To))
		}
	case 10:
		to := fmt.Sprint("/w/out", len(g.folders))
		g.add(moves(pid, pick(g, "/w/src", pick(g, g.folders...)), to))
		g.folders = append(g.folders, to)
	case 11:
		g.add(reads(pid, pick(g, g.folders...)+"/key.pem"))
	case 12:
		g.add(confines(pid, pick(g, "seccomp", "pid namespace")))
	case 13:
		reach := sample.Connect(pid, "203.0.113.9:443", 0)
		reach.Net.Names = []string{pick(g, "a.evil.test", "example.com")}
		g.add(events{reach})
	default:
		g.add(reads(pid, pick(g, "/w/secret", "/w/plan", "/w/notes", "/home/u/.npmrc", "/home/u/.codex/auth.json", "/home/u/.ssh/id_rsa")))
	}
}

// serve has the first process read a file, and log that: before or after, or wrongly.
func (g *generator) serve() {
	file := fmt.Sprint("/w/data/", len(g.events))
	effect, record := reads(g.running[0], file), logs(event.Claim{Actor: "ann", Action: "read", Target: file, Outcome: event.OK})
	g.add(pick(g, slices.Concat(effect, record), slices.Concat(record, effect), effect, record))
}

// call has the first process, an agent, run a command or read a file for a tool call, and perhaps log that.
func (g *generator) call() {
	id := fmt.Sprint("call", len(g.events))
	isLogged := g.IntN(5) > 0
	if g.IntN(3) == 0 {
		file := pick(g, "/home/u/.codex/auth.json", "/w/README")
		effect, record := reads(g.running[0], file), logs(event.Claim{ID: id, Actor: "agent", Tool: "Read", Action: "read", Target: file, Outcome: event.OK})
		g.add(pick(g, slices.Concat(effect, record), slices.Concat(record, effect)))
		return
	}
	if isLogged {
		g.add(logs(event.Claim{ID: id, Actor: "agent", Tool: "shell", Action: "exec", Target: "work " + id, Outcome: event.Unknown}))
	}
	child := g.fork(g.running[0])
	g.add(runs(child, "/usr/bin/bash", "-c", "work "+id))
	g.events[len(g.events)-1].Exec.IDs = map[string]string{"CODEX_TOOL_CALL_ID": id}
	g.add(reads(child, pick(g, "/home/u/.codex/auth.json", "/w/secret")), exits(child))
	if isLogged {
		g.add(logs(event.Claim{ID: id, Result: true, Outcome: event.OK, Exit: new(pick(g, 0, 0, 0, 1))}))
	}
}

// generate returns a run that keeps a log in a format, or none for "", and the rules to judge it by.
func generate(random *rand.Rand, format string) (event.Run, string) {
	g, start, policy := &generator{Rand: random, folders: []string{"/w/other"}}, sample.Start(), rules
	start.Descriptors = []event.Descriptor{{FD: 3, Path: "/w/secret", Access: event.Read}}
	first := g.fork(0)
	g.running = append(g.running, first)
	logged := g.act
	switch format {
	case "jsonl":
		logged, policy = g.serve, policy+`audit: {require: ["data/**"]}`
	case "codex":
		logged, start.Agent, start.Argv = g.call, format, []string{format}
	}
	g.add(runs(first, "/usr/bin/"+start.Argv[0]))
	if format != "" {
		start.AuditLogs = []string{format + ":" + logPath}
		g.add(writes(first, logPath), describesLog(format), events{sample.Fork(first, 99)})
		g.add(runs(99, "/usr/bin/sleep"))
	}
	for range 120 {
		switch {
		case g.IntN(4) == 0:
			logged()
		case format == "":
			g.act()
		case format == "jsonl":
			g.running[0] = 99 // the server stays as it is
			g.act()
			g.running[0] = first
		}
	}
	at := start.Time
	for i := range g.events {
		at = at.Add(pick(g, time.Millisecond, 10*time.Millisecond, 300*time.Millisecond))
		g.events[i].Time = at
	}
	return sample.Run(start, g.events...), policy
}

// actors says who made each of the kernel's events, as fully as a policy can ask.
func actors(runs ...event.Run) (lines []string) {
	for _, run := range runs {
		m := model.New(run)
		m.Hindsight = audit.Hindsight(run)
		m.OnStep(func(s *model.Step) {
			if s.Process == nil {
				return
			}
			var line strings.Builder
			fmt.Fprint(&line, s.Kind, " ", s.PID, " ", s.Path, s.Process.Confinement, s.Program.AgentName())
			for who := s.Who(); who != nil; who = who.Parent {
				fmt.Fprint(&line, " < ", who.Program, who.Script, who.Role, ":", who.RoleName)
			}
			lines = append(lines, line.String())
		})
		m.Read()
	}
	return lines
}

func TestWhereTheSeamsFallChangesNoResult(t *testing.T) {
	for _, format := range []string{"", "jsonl", "codex"} {
		t.Run("log="+format, func(t *testing.T) {
			for seed := range uint64(*seeds) {
				random := rand.New(rand.NewPCG(seed, 1))
				run, policy := generate(random, format)
				opts, length := under(t, policy), 2+random.IntN(60)
				series := cut(run, func(*event.Event) bool { return random.IntN(length) == 0 })
				want := judged(opts, run)
				if len(want) == 0 {
					t.Fatalf("seed %d: the run breaks no rule", seed)
				}
				if diff := cmp.Diff(want, judged(opts, archive.Join(series...))); diff != "" {
					t.Fatalf("seed %d, joined:\n%s", seed, diff)
				}
				if diff := cmp.Diff(want, judged(opts, series...)); diff != "" {
					t.Fatalf("seed %d, each segment alone:\n%s", seed, diff)
				}
				if diff := cmp.Diff(actors(run), actors(series...)); diff != "" && format != "codex" {
					t.Fatalf("seed %d, who acted:\n%s", seed, diff)
				}
			}
		})
	}
}
