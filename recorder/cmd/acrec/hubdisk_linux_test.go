package main_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

func TestHubOnAFullDisk(t *testing.T) {
	t.Parallel()
	h := newHubHost(t, rig.Root(t), "a")
	h.acrec("hub", "init", "hub").Exits(0)
	h.enroll(h)
	data := h.Path("hub/data")
	hubCheck(t, os.Mkdir(data, 0o700))
	if err := unix.Mount("tmpfs", data, "tmpfs", 0, "size=32m"); err != nil {
		need.Missing(t, "the right to mount")
	}
	t.Cleanup(func() { hubCheck(t, unix.Unmount(data, unix.MNT_DETACH)) })
	server, address := h.serve("127.0.0.1:0")
	h.fill(1, 1000)
	h.via(address, "push").Exits(0)

	h.Sh("cat /dev/zero > hub/data/ballast").Says("No space")
	h.fill(1, 1<<20)
	h.via(address, "push").Exits(2).Says("no space left on device", "start the hub again")

	server.kill()
	hubCheck(t, os.Remove(data+"/ballast"))
	h.serve(strings.TrimPrefix(address, "nats://"))
	h.via(address, "push").Exits(0).Says("pushed 1 run", "1 already")
	h.sameAsHub(address)
}
