package main_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const nginxConfig = `daemon off;
worker_processes 2;
pid nginx.pid;
events {}
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  access_log access.log;
  server {
    listen %s;
    root www;
    location /quiet/ { access_log off; }
  }
}
`

// nginxUnderAcrec is a real nginx, being recorded.
type nginxUnderAcrec struct {
	t       *testing.T
	u       *rig.User
	address string
	wait    func() error
}

// startNginx runs nginx under a wrapper, such as `acrec record --`, if one is given.
func startNginx(t *testing.T, u *rig.User, wrapper ...string) *nginxUnderAcrec {
	program := need.Program(t, "nginx")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n := &nginxUnderAcrec{t: t, u: u, address: listener.Addr().String()}
	listener.Close()
	u.Write("nginx.conf", fmt.Sprintf(nginxConfig, n.address))
	argv := slices.Concat(wrapper, []string{program, "-p", u.Work, "-e", "error.log", "-c", "nginx.conf"})
	cmd := u.Command(argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	n.wait = cmd.Wait
	n.await("nginx.pid")
	return n
}

// await waits for nginx to make a file, and for the pid file to be filled.
func (n *nginxUnderAcrec) await(name string) (pid int) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(n.u.Path("nginx.pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		if _, err := os.Stat(n.u.Path(name)); err == nil && pid > 0 {
			return pid
		}
	}
	n.t.Fatalf("nginx did not make %s", name)
	return 0
}

func (n *nginxUnderAcrec) signal(s syscall.Signal) {
	if err := syscall.Kill(n.await("nginx.pid"), s); err != nil {
		n.t.Fatal(err)
	}
}

func (n *nginxUnderAcrec) rotate(to string) {
	if err := os.Rename(n.u.Path("access.log"), n.u.Path(to)); err != nil {
		n.t.Fatal(err)
	}
	n.signal(syscall.SIGUSR1)
	n.await("access.log")
}

func (n *nginxUnderAcrec) get(target string, want int) {
	// A connection of its own each time: nginx may close an idle one as it reopens its logs.
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + n.address + target)
	if err != nil {
		n.t.Error(err)
		return
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != want {
		n.t.Errorf("%s: %s, %v", target, response.Status, err)
	}
}

// load makes requests from several clients, and rotates the log while they do.
func (n *nginxUnderAcrec) load(requests, files int) {
	queue := make(chan int)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for i := range queue {
				n.get(fmt.Sprintf("/file%%20%d.txt?n=%d", i%files, i), http.StatusOK)
			}
		})
	}
	defer clients.Wait()
	defer close(queue)
	for i := range requests {
		if queue <- i; i%(requests/5) == requests/10 {
			n.rotate("access.log." + strconv.Itoa(i))
		}
	}
}

func TestNginxUnderLoadAndRotation(t *testing.T) {
	const requests, files = 2000, 20
	for name, newUser := range map[string]func(testing.TB) *rig.User{"site": rig.New, "access": rig.Root} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			for i := range files {
				u.Write(fmt.Sprintf("www/file %d.txt", i), "text")
			}
			for _, name := range []string{"www/quiet/q.txt", "www/sub/index.html", "www/closed.txt"} {
				u.Write(name, "text")
			}
			u.Sh("chmod 0 www/closed.txt").Exits(0)
			u.Write("acrec.yaml", "audit: {formats: {site: {format: access, prefixes: {/: www}}}}")
			u.Write("acrec.policy.yaml", "audit: {require: [www/**]}")

			n := startNginx(t, u, "acrec", "record", "--audit-log", name+":access.log", "--")
			n.load(requests, files)
			n.get("/sub", http.StatusOK) // by way of a redirect
			n.get("/missing", http.StatusNotFound)
			n.get("/closed.txt", http.StatusForbidden)
			for range 3 {
				n.get("/quiet/q.txt", http.StatusOK)
			}
			n.signal(syscall.SIGQUIT)
			if err := n.wait(); err != nil {
				t.Fatal(err)
			}

			if got := auditFindings(u); got != "unlogged www/quiet/q.txt x3" {
				t.Error(got)
			}
			list, served := auditClaimsOf(u), map[string]bool{}
			for _, c := range list.Claims {
				var file, i int
				if _, err := fmt.Sscanf(c.Target, "/file%%20%d.txt?n=%d", &file, &i); err == nil {
					served[c.Target] = true
					if len(c.Effects) != 1 || c.Effects[0].Path != u.Path(fmt.Sprintf("www/file %d.txt", file)) {
						t.Fatalf("%+v", c)
					}
				}
			}
			if len(served) != requests || len(list.Claims) != requests+4 {
				t.Errorf("%d files served, in %d claims", len(served), len(list.Claims))
			}
		})
	}
}
