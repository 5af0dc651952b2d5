package sysmon_test

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
)

func (b *bed) needUserNamespaces() {
	if b.unrecorded(need.Program(b, "unshare"), "-rm", "true").Run() != nil {
		need.Missing(b, "unprivileged user namespaces")
	}
}

func (b *bed) bubblewrap(options, script string) *recording {
	b.Helper()
	b.needUserNamespaces()
	argv := append([]string{need.Program(b, "bwrap")}, strings.Fields(strings.ReplaceAll(options, "~", b.work))...)
	return b.run(append(argv, "/bin/sh", "-c", script)...)
}

const bareRoot = "--ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --ro-bind-try /bin /bin --unshare-all --proc /proc --dev /dev "

func TestBubblewrap(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.bubblewrap(bareRoot+"--bind ~/dst /out --ro-bind ~/private /ro --tmpfs ~/src --tmpfs /scratch --symlink /out /alias",
			`echo >/out/a; echo >/ro/a; echo >$HOME/src/lost; echo >/scratch/t; echo >/dev/null
			mv /alias/a /alias/b; cat /ro/nope; cd /out; rm b; mkdir /ro/d; true`).clean().has(
			"namespace ok clone user,mount,net,pid*",
			"create write ok ~/dst/a as /out/a",
			"create write denied EROFS ~/private/a as /ro/a",
			"create write ok ~/src/lost private shadowed",
			"create write ok /scratch/t private",
			"create write ok /dev/null",
			"rename write ok ~/dst/a as /alias/a to ~/dst/b as /alias/b",
			"open read failed ENOENT ~/private/nope as /ro/nope",
			"unlink write ok ~/dst/b as /out/b",
			"mkdir write denied EROFS ~/private/d as /ro/d",
		).lacks("* gain")
	})
}

func TestFileBoundUnderAnotherName(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout + "; cp /bin/true private/tool")
		b.bubblewrap(bareRoot+"--ro-bind ~/private/a /plain --ro-bind ~/private/tool /t", "cat /plain; /t").clean().has(
			"open read ok ~/private/a as /plain", "exec ok ~/private/tool as /t")
	})
}

func TestNestedSandboxes(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.bubblewrap(bareRoot+"--tmpfs /tmp --bind ~ /one", "bwrap "+bareRoot+"--bind /one/private /two rm /two/a").clean().has(
			"unlink write ok ~/private/a as /two/a")
	})
}

func TestChroot(t *testing.T) {
	conform(t, func(b *bed) {
		b.needUserNamespaces()
		b.setUp(layout + "; ln -s /a private/abs")
		for _, flags := range []string{"-r", "-rm"} {
			b.run(append([]string{"unshare", flags}, b.probeLine("chroot private; chdir /; openat CWD /../a 0; fchmodat CWD /abs 0644")...)...).clean().has(
				"mount ok ~/private chroot", "open read ok ~/private/a as /a", "chmod write ok ~/private/a as /abs")
		}
	})
}

func TestThroughAnotherProcessRoot(t *testing.T) {
	conform(t, func(b *bed) {
		b.needUserNamespaces()
		b.setUp(layout + "; mkfifo ready done")
		r := b.sh(`unshare -rm sh -c 'mount --bind private dst; echo >ready; read x <done' & read x <ready
			cat /proc/$!/root$PWD/dst/a; echo >done; wait`).exits(0).prints("a\n")
		r.whole().has("open read ok ~/private/a as /proc/*/root~/dst/a")
	})
}

func TestDetachedMount(t *testing.T) {
	conform(t, func(b *bed) {
		b.needUserNamespaces()
		b.setUp(layout)
		r := b.run(append([]string{"unshare", "-rm"}, b.probeLine("open_tree CWD private 1; openat $0 a 0")...)...).exits(0)
		if len(r.all("open read ok ~/private/a*")) == 0 {
			r.has("gap unresolved [files]: *")
		}
	})
}

func TestOverlayOverHostFilesIsAGap(t *testing.T) {
	conform(t, func(b *bed) {
		b.needUserNamespaces()
		b.setUp(layout)
		r := b.run("unshare", "-rm", "sh", "-c", "mount -t overlay -o lowerdir=private:src none dst && cat dst/a")
		if r.status != 0 {
			need.Missing(b, "overlay mounts in a user namespace")
		}
		if len(r.all("open read ok ~/private/a*")) == 0 {
			r.has("gap unresolved *overlay*")
		}
	})
}

func TestBindMountInTheMonitorsNamespace(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.asRoot()
		b.wrapper = []string{need.Program(b, "unshare"), "-m"}
		b.sh("mount --bind private dst; cat dst/a; mount -t tmpfs none src; echo >src/new").clean().has(
			"open read ok ~/private/a as ~/dst/a", "create write ok ~/src/new*")
	})
}

func TestHostMountsChangeDuringTheRun(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.asRoot()
		b.wrapper = []string{need.Program(b, "unshare"), "-m", "sh", "-c", `mount -t tmpfs none src && exec "$@"`, "sh"}
		// A mount that goes leaves its numbers to the next.
		b.sh(`umount src; unshare -m sh -c 'for i in 1 2 3 4; do mount -t tmpfs none dst; echo >dst/new; done'
			mount -t tmpfs none private; unshare -m sh -c 'mount --bind private dst; echo >dst/kept'`).clean().
			lacks("create * ~/src/*").lacks("create write ok ~/dst/new").has("create write ok ~/dst/new private shadowed", "create write ok ~/private/kept as ~/dst/kept")
	})
}

func TestRootOnOverlay(t *testing.T) {
	need.Root(t)
	conform(t, func(b *bed) {
		need.Program(b, "bwrap")
		b.setUp(layout + "; mkdir ../layers")
		b.privileged = true
		b.wrapper = []string{need.Program(b, "unshare"), "-m", "sh", "-ec", `cd ../layers; mount -t tmpfs none .; cd "$PWD"; mkdir upper scratch root old
			mount -t overlay -o lowerdir=/,upperdir=upper,workdir=scratch none root
			mount --rbind /proc root/proc; mount --rbind /dev root/dev; mount --rbind /sys root/sys
			mount --bind .. "root$HOME/.."; mkdir -m 777 root/inside root/old
			cd root; pivot_root . old; umount -l old; cd /inside; exec "$@"`, "sh"}
		b.sh("echo >a; mv a b; cat /etc/passwd ~/link; bwrap --bind / / --bind /inside /mnt rm /mnt/b").clean().has(
			"create write ok /inside/a", "rename write ok /inside/a to /inside/b", "open read ok /etc/passwd",
			"open read ok ~/private/a as ~/link", "unlink write ok /inside/b as /mnt/b")
	})
}
