package compliance_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/compliance"
)

// judgedLive feeds a run to a live judge, and returns each notice with the seq of the event that it came after.
func judgedLive(run event.Run, opts compliance.Options) (notices []compliance.Notice, after []uint64) {
	var seq uint64
	live := compliance.NewLive(run, opts, func(n compliance.Notice) { notices, after = append(notices, n), append(after, seq) })
	for e := range run.Events {
		live.Advance(e.Time - 1)
		seq = e.Seq
		live.Add(e)
	}
	live.Finish(run.End)
	return notices, after
}

// checkLive holds what a live judge tells, less what it withdraws, against the answer afterwards.
func checkLive(t *testing.T, name string, run event.Run, opts compliance.Options) {
	t.Helper()
	var told, want []string
	notices, _ := judgedLive(run, opts)
	for _, n := range notices {
		var what string
		if n.Finding != nil {
			what = n.Finding.ID
		} else {
			what = n.Gap.Reason
		}
		if at := slices.Index(told, what); n.Type == compliance.NoticeWithdrawn {
			told = slices.Delete(told, at, at+1)
		} else {
			told = append(told, what)
		}
	}
	result := compliance.Project([]event.Run{run}, opts)
	for _, f := range result.Findings {
		want = append(want, f.ID)
	}
	for _, g := range result.Gaps {
		want = append(want, g.Reason)
	}
	slices.Sort(told)
	if slices.Sort(want); !slices.Equal(told, want) {
		t.Errorf("%s:\n      live %q\nafterwards %q", name, told, want)
	}
}

func TestWhenALiveJudgeTells(t *testing.T) {
	later := func(by time.Duration, e event.Event) event.Event {
		e.Time = sample.Epoch.Add(by)
		return e
	}
	reach := sample.Connect(7, "203.0.113.9:443", 0)
	reach.Net.Names = []string{"leak.test"}
	const network = `network: {allow: ["@dns", "*:53"]}`
	for _, c := range []struct {
		name, policy string
		events       []event.Event
		unchanged    []string
		want         string
	}{
		{"a finding, once", builtin, did(reads("/w/a"), reads(key), reads(key)), nil, "3 finding " + key},
		{"a gap, once", builtin, did(reads("/w/a"), gap(event.GapBlind, event.Files), gap(event.GapBlind, event.Files)), nil, "3 gap blind"},
		{"a blocked attempt", builtin, did(ending(event.EACCES, reads(key))), nil, ""},
		{"a changed policy, at the end", builtin, did(writes("/w/acrec.policy.yaml"), reads("/w/a")), nil, "4 finding /w/acrec.policy.yaml"},
		{"a policy that was written as it was", builtin, did(writes("/w/acrec.policy.yaml")), []string{"/w/acrec.policy.yaml"}, ""},
		{"git config user.name", builtin, did(writes("/w/.git/config")), []string{"/w/.git/config"}, ""},
		{"git config core.fsmonitor", builtin, did(writes("/w/.git/config")), nil, "3 finding /w/.git/config"},
		{"a look-up and its connection", network, append(asks("leak.test"), reach), nil, "3 finding leak.test:443"},
		{"a look-up alone", network, append(asks("leak.test"), later(time.Minute, reads("/w/a"))), nil, "2 finding leak.test"},
		{
			"a connection long after its look-up", network, append(asks("leak.test"), later(time.Minute, reach)), nil,
			"2 finding leak.test; 3 finding leak.test:443; 3 withdrawn leak.test",
		},
	} {
		run := sample.Run(sample.Start(), c.events...)
		run.End.Unchanged = c.unchanged
		notices, after := judgedLive(run, under(t, c.policy))
		var got []string
		for i, n := range notices {
			if n.Finding != nil {
				got = append(got, fmt.Sprint(after[i], " ", n.Type, " ", n.Finding.Target))
			} else {
				got = append(got, fmt.Sprint(after[i], " ", n.Type, " ", n.Gap.Kind))
			}
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		checkLive(t, c.name, run, under(t, c.policy))
	}
}

func TestAWaiverEndsWhileARecordingGoesOn(t *testing.T) {
	id := judged(t, builtin, reads(key)).Findings[0].ID
	policy := fmt.Sprintf("%s\nwaivers: [{finding: %q, reason: for now, expires: 2026-01-07}]", builtin, id)
	late := reads(key)
	late.Time = sample.Epoch.Add(14 * 24 * time.Hour)
	checkRows(t, []row{
		{"within its time", policy, did(reads(key)), "pass"},
		{"a week after it", policy, did(reads(key), late), "fail; file-read " + key},
	})
}

func TestANoticeIsOneFlatObject(t *testing.T) {
	notices, _ := judgedLive(sample.Run(sample.Start(), reads(key), gap(event.GapBlind, event.Files)), under(t, builtin))
	text, err := json.Marshal(notices)
	if err != nil {
		t.Fatal(err)
	}
	var got []struct{ Type, Host, Run, Target, Kind string }
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if want := "[{finding host 0123456789ab " + key + " } {gap host 0123456789ab  blind}]"; fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}
