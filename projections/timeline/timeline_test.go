package timeline

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

func TestTheFastJSONIsTheSameAsTheOrdinary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	paths := []string{"", "/a", "/w/a b", "/w/<x>&", "/w/\"q\"", "/é", "/\xff", `/\x80`, "/##[error]", "/\x7f"}
	pick := func() string { return paths[max(0, random.IntN(3*len(paths))-2*len(paths))] }
	run := sample.Run(sample.Start())
	programs := []*model.Program{
		nil, {Path: "/bin/cat", Role: model.Role{Kind: policy.RoleCommand}},
		{Path: "/bin/sh", Role: model.Role{Kind: policy.RoleInstallScript, Name: "@a/b"}},
		{Path: "/bin/sh", Role: model.Role{Kind: policy.RoleHook, Name: `"`}},
	}
	var line jsonLine
	fast := 0
	for seq := range uint64(5000) {
		errno := event.Errno(random.IntN(3))
		e := &event.Event{
			Seq: seq, Time: sample.Epoch + event.Time(random.Int64N(3e9)), Source: event.SourceKernel, Kind: event.KindFile, PID: random.Int32N(9),
			Op: event.Op(random.IntN(12)), Access: event.Access(random.IntN(4)), Outcome: errno.Outcome(), Errno: errno,
			Path: paths[random.IntN(len(paths))], Given: pick(), To: pick(), ToGiven: pick(), Flags: 1 << random.IntN(24),
		}
		s := &model.Step{Event: e, Process: new(model.Process), Program: programs[random.IntN(len(programs))]}
		var want strings.Builder
		if err := render.JSONLine(&want, NewRecord(&run, s)); err != nil {
			t.Fatal(err)
		}
		if !line.set(&run, s) {
			continue
		}
		if fast++; string(line.text) != want.String() {
			t.Fatalf("got  %swant %s", line.text, &want)
		}
	}
	if fast < 100 {
		t.Errorf("only %d events were written the fast way", fast)
	}
}

func TestATreeGrowsNoFasterThanItsDepth(t *testing.T) {
	size := func(depth int32) int {
		var forks []event.Event
		for pid := range depth {
			forks = append(forks, sample.Fork(pid, pid+1))
		}
		run := sample.Run(sample.Start(), forks...)
		var text strings.Builder
		if err := NewTree(&run, new(Filter)).WriteTable(&text); err != nil || !strings.Contains(text.String(), fmt.Sprintf("(depth %d) %d", depth-1, depth)) {
			t.Fatalf("%v: the deepest process is missing", err)
		}
		return text.Len()
	}
	if small, large := size(500), size(5000); large > 11*small {
		t.Errorf("ten times the depth takes %d bytes, not %d", large, small)
	}
}

func TestAFilteredEventStillNamesItsProgramAndRole(t *testing.T) {
	run := sample.Run(sample.Start(), slices.Concat(sample.Install(1), sample.InstallScript(1, 2, "dep", "node x.js"),
		[]event.Event{sample.Open(2, event.Read, "/w/a", 0), sample.Open(1, event.Read, "/w/a", 0)})...)
	var text strings.Builder
	filter := Filter{Paths: []string{"a"}}
	if err := WriteJSON(&text, filter.Select(Merge([]event.Run{run}))); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(text.String()), "\n")
	want := []string{`"program":"sh","role":"install-script","role_name":"dep","op"`, `"program":"npm","role":"command","op"`}
	if !slices.EqualFunc(lines, want, strings.Contains) {
		t.Errorf("got:\n%s", &text)
	}
}

func TestEveryJSONFieldIsAColumn(t *testing.T) {
	want, got := []string{"case_name"}, []string{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Record]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			want = append(want, name)
		}
	}
	for _, c := range append(plainColumns(), detailColumns()...) {
		got = append(got, c.Name)
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) || len(slices.Compact(want)) != len(got) {
		t.Errorf("got  %s\nwant %s, each once", got, want)
	}
}
