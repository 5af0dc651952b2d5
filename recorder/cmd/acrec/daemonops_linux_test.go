package main_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/rig"
)

// recordsThrough records a script through the daemon, and returns the run.
func recordsThrough(t *testing.T, u *rig.User, script string) rig.Run {
	t.Helper()
	u.Acrec("record", "--", "sh", "-c", script).Exits(0).Says("monitor ebpf")
	return u.Runs("last")[0]
}

const readsAKey = "mkdir -p ~/.ssh; cat ~/.ssh/id_ed25519"

func TestTheDaemonRefusesInWords(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	root, user := d.Root(t), d.User(t)
	root.Sh("mkdir -m 777 open; mkdir -m 700 full loose; touch file full/notes; cp " + d.Dir + "/signing.key loose; chmod 644 loose/*").Exits(0)
	other, err := net.Listen("unix", root.Path("taken"))
	hubCheck(t, err)
	defer other.Close()
	for _, c := range []struct{ socket, dir, want string }{
		{d.Socket, "dir", "another daemon is listening at"},
		{"socket", d.Dir, "another daemon is using"},
		{"taken", "dir", "another program is listening"},
		{"file", "dir", "is no socket"},
		{"open/socket", "dir", "others than root can write to " + root.Path("open")},
		{"socket", "open/dir", "others than root can write to " + root.Path("open")},
		{"socket", user.Path("dir"), "others than root can write"},
		{"socket", "full", "holds other files"},
		{"socket", "loose", "others than root can get at the key"},
	} {
		root.Acrec("daemon", "--socket", c.socket, "--dir", c.dir).Exits(2).Says(c.want)
	}
	user.Acrec("daemon", "--socket=socket", "--dir=dir").Exits(2).Says("must run as root")
	root.Acrec("daemon", "--socket=socket", "--dir=dir", "--hub=127.0.0.1").Exits(2).Says("needs both")
	root.Sh("setpriv --bounding-set=-bpf,-perfmon,-sys_admin acrec daemon --socket=socket --dir=dir").Exits(2).Says("cannot run here", "CAP_BPF")
	recordsThrough(t, user, "true")
}

func TestReadersMissNoRunThatTheDaemonHolds(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	u, other, root := d.User(t), d.User(t), d.Root(t)
	u.Write(u.Home+"/.ssh/id_ed25519", "dummy")
	bad, good := recordsThrough(t, u, readsAKey), recordsThrough(t, u, "true")
	recordsThrough(t, other, "true")
	store := filepath.Dir(filepath.Dir(bad.File))

	t.Run("root reads all, and a user only theirs", func(t *testing.T) {
		root.Acrec("runs", "--store", d.Dir).Exits(0).Says("USER", "nobody", fmt.Sprint(other.UID()), bad.ID)
		root.Acrec("project", "compliance", "--store", d.Dir).Exits(1).Says("in 3 runs")
		root.Acrec("project", "compliance", "--follow", "--store", d.Dir, bad.ID).Exits(1)
		root.Acrec("prune", "--keep=0", "--store", d.Dir).Exits(2).Says("--max-age")
		u.Acrec("runs", "--store", d.Dir).Exits(2).Says("only root")
		index, _ := filepath.Glob(fmt.Sprintf("%s/index/%d/*", d.Dir, u.UID()))
		u.Sh("ls " + index[0]).Exits(0).Says(bad.ID)
		other.Sh("ls " + index[0]).Exits(2)
		u.Sh("rm -f " + index[0] + "/*").Exits(1)
		if runs := u.Runs("--store", "elsewhere"); len(runs) > 0 {
			t.Errorf("another store got %v", runs)
		}
	})
	t.Run("deleted, cut or swapped", func(*testing.T) {
		names := fmt.Sprintf("bad=%s good=%s store=%s; ", bad.File, good.File, store)
		for _, harm := range []string{
			"rm -f $bad", "cp -f $good $bad", "rm -f $bad; : >$bad", "rm -f $bad; touch $store/public.key $store/users $store/index",
			"rm -f $bad; mv $store moved; ln -s $PWD/moved $store", "rm -rf $store",
		} {
			u.Sh(names+harm+"; acrec project compliance").Exits(1).Says("now fetched", bad.ID, "in 2 runs")
		}
	})
	t.Run("with the daemon stopped", func(t *testing.T) {
		d.Stop(syscall.SIGTERM)
		u.Acrec("verify").Exits(0)
		u.Sh("rm -f "+bad.File+"; acrec project compliance").Exits(3).Says(bad.ID, "the daemon recorded this run")
		hubCheck(t, os.Chown(d.Dir+"/public.key", u.UID(), -1))
		u.Acrec("verify", good.ID).Exits(3).Says("untrusted")
		d.Start()
		u.Acrec("project", "compliance").Exits(1)
	})
	t.Run("pruned", func(t *testing.T) {
		u.Acrec("prune", "--keep=1").Exits(0).Says("deleted 0 runs", "kept 1 old run")
		var judged struct{ Findings []struct{ ID string } }
		u.Acrec("project", "compliance", "--format=json").Exits(1).JSON(&judged)
		u.Write("acrec.policy.yaml", "version: 1\nextends: builtin\nwaivers: [{finding: '"+judged.Findings[0].ID+"', reason: a dummy, expires: "+time.Now().AddDate(0, 0, 7).Format(time.DateOnly)+"}]")
		u.Acrec("prune", "--keep=1").Exits(0).Says("deleted 1 run")
		u.Acrec("project", "compliance").Exits(0).Says("left out 1 run pruned here")
		u.Acrec("prune", "--keep=0").Exits(0).Says("deleted 1 run")
		if runs := u.Runs(); len(runs) > 0 {
			t.Errorf("%v came back", runs)
		}
		u.Sh("acrec record -- true; acrec prune --keep=0").Exits(0).Says("deleted 1 run")
		d.Stop(syscall.SIGTERM) // so that it has done with that run
		u.Acrec("verify").Exits(3).Says("left out 3 runs pruned here")
	})
}

func TestACrashedDaemonsRunIsSealedAsInterrupted(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	u := d.User(t)
	record := u.Command("acrec", "record", "--", "sh", "-c", ": >begun; read -r line")
	input, err := record.StdinPipe()
	hubCheck(t, err)
	hubCheck(t, record.Start())
	rig.Await(t, "the run is stored", func() bool { return strings.Contains(u.Acrec("replay").Stdout, u.Path("begun")) })
	d.Stop(syscall.SIGKILL)
	input.Close()
	_ = record.Wait() // it has lost its daemon
	u.Acrec("verify").Exits(3).Says("interrupted")

	d.Start() // over a stale socket
	key := strings.TrimSpace(u.Acrec("key", "--daemon").Exits(0).Stdout)
	u.Acrec("runs", "--format=json").Exits(0).Says("now fetched", `"interrupted"`, key)
}

func TestTheDaemonsRetention(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t, "--max-size=16m")
	u, other, root := d.User(t), d.User(t), d.Root(t)
	held := func(u *rig.User, id string) string {
		return fmt.Sprintf("%s/users/%d/runs/%s.acrec", d.Dir, u.UID(), id)
	}
	age := func(path string, days time.Duration) {
		hubCheck(t, os.Chtimes(path, time.Time{}, time.Now().Add(-days*24*time.Hour)))
	}
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	restart := func() { d.Stop(syscall.SIGTERM); d.Start() }

	record := other.Command("acrec", "record", "--segment=1s", "--", "sh", "-c", "while [ ! -e stop ]; do sleep 0.1; done")
	hubCheck(t, record.Start())
	first := recordsThrough(t, u, "true")
	rig.Await(t, "three segments", func() bool { return len(other.Runs()) >= 3 })
	other.Write("stop", "")
	hubCheck(t, record.Wait())
	segments := other.Runs()
	age(held(other, segments[0].ID), 31)
	age(held(other, segments[1].ID), 29)
	filler := held(u, "aaaaaaaaaaaa")
	hubCheck(t, os.WriteFile(filler, make([]byte, 16<<20), 0o400))
	restart()
	if exists(held(other, segments[0].ID)) {
		t.Error("a run outlasted --max-age")
	}
	root.Acrec("verify", "--store", d.Dir, "series:"+segments[1].ID).Exits(0)
	if len(other.Runs()) != len(segments) {
		t.Error("the user's store lost a run")
	}

	u.Acrec("record", "--", "true").Exits(0).Says("take all of the 16 MiB", "monitor ptrace")
	age(filler, 8)
	recordsThrough(t, u, "true")
	if exists(filler) || !exists(held(u, first.ID)) || !exists(held(other, segments[1].ID)) {
		t.Error("room must be made from that user's old runs alone")
	}

	age(held(u, first.ID), 31)
	restart()
	u.Sh("rm -f " + first.File + "; acrec project compliance").Exits(0).Says("2 runs")
}

func TestTheDaemonSendsEveryRunToAHub(t *testing.T) {
	rig.NeedEBPF(t)
	admin, server, address, _ := hubAndMachines(t)
	admin.enroll(admin)
	d := rig.StartDaemon(t)
	u := d.User(t)
	before := recordsThrough(t, u, "true")
	d.Stop(syscall.SIGTERM)

	root := d.Root(t)
	root.Acrec("daemon", "--socket", d.Socket, "--dir", d.Dir, "--hub", address, "--creds", admin.Path("creds")).Exits(2).Says("enroll the daemon with")
	creds := root.Write("creds", admin.acrec("hub", "enroll", "hub", "--machine", before.Host, "--key", d.Dir+"/public.key").Exits(0).Stdout)
	d.Start("--hub", address, "--creds", creds)
	awaitOnHub := func(id, state string) {
		t.Helper()
		rig.Await(t, "the hub has a run "+state, func() bool {
			return slices.ContainsFunc(admin.Runs("--hub", address, "--creds", "creds"), func(r rig.Run) bool { return strings.HasPrefix(r.ID, id) && r.State == state })
		})
	}
	awaitOnHub(before.ID, "sealed")

	record := u.Command("acrec", "record", "--", "cat")
	input, err := record.StdinPipe()
	hubCheck(t, err)
	hubCheck(t, record.Start())
	awaitOnHub("", "live")
	server.kill()
	input.Close()
	hubCheck(t, record.Wait())
	rig.Await(t, "the daemon misses the hub", func() bool { return strings.Contains(d.Log(), "runs wait for the hub") })
	server, _ = admin.serve(strings.TrimPrefix(address, "nats://"))
	awaitOnHub(u.Runs("last")[0].ID, "sealed")
	admin.via(address, "project compliance").Exits(0).Says("2 runs")

	// A hub that has lost what it acknowledged gets it again.
	d.Stop(syscall.SIGTERM)
	server.kill()
	admin.Sh("rm -r hub/data").Exits(0)
	admin.serve(strings.TrimPrefix(address, "nats://"))
	d.Start("--hub", address, "--creds", creds)
	awaitOnHub(before.ID, "sealed")
}

func TestOneUsersPassHidesNoOthersFailure(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	u, other, root := d.User(t), d.User(t), d.Root(t)
	for _, each := range []*rig.User{u, other} {
		each.Write("a.case.yaml", "version: 1\nname: a\nrun: [sh, -c, 'test $MENDED']\nenv: {MENDED: ''}\nexpect: {exit: 0}\n")
	}
	const mend = `sed -i "s/''/'yes'/" a.case.yaml; acrec test`
	u.Acrec("test").Exits(1)
	other.Sh(mend).Exits(0)
	rig.Await(t, "both runs are stored", func() bool { return root.Acrec("verify", "--store", d.Dir).Code == 0 })
	root.Acrec("project", "verdicts", "--store", d.Dir).Exits(1).Says("1 passed, 1 failed", "recorded-by=nobody")
	u.Sh(mend).Exits(0)
	rig.Await(t, "both pass", func() bool { return root.Acrec("project", "verdicts", "--store", d.Dir).Code == 0 })
}
