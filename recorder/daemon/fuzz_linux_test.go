package daemon

import (
	"io"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// FuzzSession sends any bytes in the course of a run. The server must meet no bug, end the
// connection when the client does, and leave only runs that are sound and claim nothing of the kernel.
func FuzzSession(f *testing.F) {
	m := newMachine(f, func(c *Config) { c.Limits.Rate, c.Limits.Trees = 1<<40, 0 }) // no input may get a process watched
	for seed := range uint64(25) {
		f.Add(conversation(rand.New(rand.NewPCG(seed, 0))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m.t, m.Log = t, logBugs(t)
		w := m.wire()
		must(w.ask(hello))(t)
		go func() {
			_, _ = w.Write(data) // the server may hang up
			_ = w.CloseWrite()
		}()
		_, _ = io.Copy(io.Discard, w) // it resets a connection that it has not read to the end
		runs := m.Folder.Whole(0)
		for _, entry := range must(runs.List("", token.TrustKeys(m.Key.Public())))(t) {
			checkUnwatched(t, entry.Load())
			check(t, runs.Remove(entry.Run.File))
		}
	})
}

func checkUnwatched(t *testing.T, run event.Run) {
	if run.State == event.Damaged || !run.Trusted || run.Start.Daemon == nil {
		t.Errorf("run %s is %s: %s", run.Start.ID, run.State, run.Problem)
	}
	if run.Start.Monitor != "none" && len(gaps(run)) == 0 {
		t.Errorf("run %s looks monitored", run.Start.ID)
	}
	for e := range run.Events {
		isKernels := e.Source == event.SourceKernel || e.Kind >= event.KindFork && e.Kind <= event.KindPrivilege
		if isKernels && (e.Gap == nil || e.Gap.Kind != event.GapNoMonitor) {
			t.Errorf("run %s has %+v", run.Start.ID, e)
		}
	}
}

// conversation is a run of requests with arbitrary contents. One in three has a few bytes changed.
func conversation(random *rand.Rand) (data []byte) {
	for i := range 12 {
		var request protocol.Request
		fields := reflect.ValueOf(&request).Elem()
		switch {
		case i == 0:
			fill(random, fields.FieldByName("Begin"))
		case i%2 == 1:
			fill(random, fields.FieldByName("Publish"))
			for i := range request.Publish {
				if e := &request.Publish[i]; random.IntN(20) > 0 {
					e.Source = []event.Source{event.SourceRunner, event.SourceApp}[random.IntN(2)]
					e.Kind = clientKinds[e.Source][random.IntN(len(clientKinds[e.Source]))]
				}
			}
		case i == 8:
			fill(random, fields.FieldByName("Cut"))
		default:
			fill(random, fields.Field(random.IntN(fields.NumField())))
		}
		request.Hello = nil                     // a second one ends the connection
		encoded, _ := protocol.Encode(&request) // any value of the type can be
		data = append(data, encoded...)
	}
	if random.IntN(3) == 0 {
		for range 3 {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
	}
	return data
}

var oddTexts = []string{"", "none", "codex", "exec", "(", "[", "{a,", "**", "../..", "/", "\x00", "\xff", "TOKEN=dummy4f7c2a9e", "everything", "x:-"}

func fill(random *rand.Rand, v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.String:
		v.SetString(oddTexts[random.IntN(len(oddTexts))])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt([]int64{-1 << 63, -1, 0, 1, 1<<63 - 1}[random.IntN(5)])
	case v.CanUint():
		v.SetUint(random.Uint64N(16))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(random, v.Index(0))
		fill(random, v.Index(1))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(random, key)
		fill(random, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if random.IntN(4) > 0 {
				fill(random, v.Field(i))
			}
		}
	}
}
