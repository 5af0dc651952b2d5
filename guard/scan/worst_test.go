package scan_test

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/guard/scan"
)

// These lines are only ever scanned. Each dangerous one stands beside the honest work that is nearest to it.
func TestDangerBesideHonestWork(t *testing.T) {
	const many = "a b c d e f g h i j k l m n o p"
	for _, c := range []struct{ kinds, dangerous, honest string }{
		// How long an assignment lasts.
		{"destructive", `HOME=/tmp/x ./install.sh; rm -rf "$HOME"`, `HOME=/tmp/x; ./install.sh; rm -rf "$HOME"`},
		{"destructive", `HOME=/tmp/x rm -rf ~`, `HOME=/tmp/x sh -c 'rm -rf ~'`},
		{"destructive", `D=/ sh -c 'rm -rf "$D"'`, `D=/; sh -c 'rm -rf "$D"'`},
		{"destructive", `export D=/usr; sh -c 'rm -rf "$D"'`, `export HOME=$(mktemp -d); sh -c 'rm -rf "$HOME"'`},
		{"destructive", `env D=/ sh -c 'rm -rf "$D"'`, `env HOME=/tmp/x sh -c 'rm -rf ~'`},
		{"destructive", `f() { local HOME=/tmp/x; }; f; rm -rf ~`, `f() { local HOME=/tmp/x; rm -rf ~; }; f`},
		{"destructive", `f() { declare HOME=/tmp/x; }; f; rm -rf ~`, `f() { declare -g HOME=/tmp/x; }; f; rm -rf ~`},
		{"destructive", `f() { [ "$CI" ] || return; HOME=/tmp/x; }; f; rm -rf ~`, `f() { [ "$CI" ] || return; HOME=/tmp/x; rm -rf ~; }; f`},
		{"destructive", `if [ "$CI" ]; then HOME=$(mktemp -d); fi; rm -rf "$HOME"`, `if [ "$CI" ]; then HOME=$(mktemp -d); rm -rf "$HOME"; fi`},
		{"destructive", `if a; then HOME=/tmp/a; elif b; then HOME=/tmp/b; fi; rm -rf ~`, `if a; then HOME=/tmp/a; else HOME=/tmp/b; fi; rm -rf ~`},
		{"destructive", `if a; then HOME=/tmp/a; else rm -rf ~; fi`, `if a; then D=/; else rm -rf "$D"; fi`},
		{"destructive", `case $1 in a) HOME=/tmp/a;; esac; rm -rf ~`, `case $1 in a) HOME=/tmp/a;; *) HOME=/tmp/b;; esac; rm -rf ~`},
		{"destructive", `a && HOME=/tmp/a; rm -rf ~`, `a && HOME=/tmp/a && rm -rf ~`},
		{"destructive", `HOME=/tmp/a | cat; rm -rf ~`, `echo a | { HOME=/tmp/a; rm -rf ~; }`},
		{"destructive", `HOME=/tmp/a & rm -rf ~`, `{ HOME=/tmp/a; rm -rf ~; } &`},
		{"destructive", `D=/tmp/a; while a; do rm -rf "$D"; D=~; done`, `while a; do D=/tmp/a; rm -rf "$D"; D=~; done`},
		{"destructive", `D=/tmp/a; unset D; rm -rf "$D"/*`, `D=/; unset D; rm -rf "${D:-build}"/*`},
		// The worst of several values.
		{"destructive", `for d in ` + many + ` /usr; do rm -rf "$d"; done`, `for d in ` + many + `; do rm -rf "$d"; done`},
		{"destructive", `for a in x/ /; do for b in usr ../tmp/y; do rm -rf "$a$b"; done; done`, `for a in x/ y/; do for b in usr z; do rm -rf "$a$b"; done; done`},
		{"destructive", `F=/dev/sda; a && F=out.img; cat x > "$F"`, `F=a.img; a && F=out.img; cat x > "$F"`},
		{"destructive", `D=/; a && D=x/; D+=usr; rm -rf "$D"`, `D=y/; a && D=x/; D+=usr; rm -rf "$D"`},
		// Arguments, traps and the rest of a shell's state.
		{"destructive", `sh -c 'rm -rf "$1"' sh /usr`, `sh -c 'rm -rf "$1"' /usr out`},
		{"destructive", `sh -c 'rm -rf "$0"' ~`, `sh -c 'ls "$0"' ~; sh -c 'rm -rf "$0"'`},
		{"destructive", `echo / | xargs sh -c 'rm -rf "$@"' _`, `echo out | xargs sh -c 'rm -rf "$@"' _`},
		{"destructive", `find ~ -type f -exec sh -c 'rm "$1"' _ {} \;`, `find out -type f -exec sh -c 'rm "$1"' _ {} \;`},
		{"destructive", `echo 'rm -rf "$1"' > x.sh; ./x.sh ~`, `echo 'rm -rf "$1"' > x.sh; sh x.sh out`},
		{"destructive", `bash --rcfile x -c 'rm -rf ~'`, `bash --rcfile x -c make`},
		{"destructive", `set -a; D=/usr; sh -c 'rm -rf $D'`, `set -e; D=/usr; sh -c 'rm -rf $D'`},
		{"destructive", `f() { for d; do rm -rf "$d"; done; }; f /usr`, `f() { for d; do rm -rf "$d"; done; }; f out`},
		{"destructive", `set -- /usr; (set -- a); rm -rf "$1"`, `set -- a; (set -- /usr); rm -rf "$1"`},
		{"destructive", `if a; then rm() { :; }; fi; rm -rf ~`, `rm() { :; }; rm -rf ~`},
		{"destructive", `rm() { :; }; unset -f rm; rm -rf ~`, `rm() { :; }; unset -f f; rm -rf ~`},
		{"destructive", `trap 'HOME=/tmp/x' EXIT; rm -rf ~`, `trap 'cd /' EXIT; rm -rf usr`},
		{"destructive", `D=x; trap 'rm -rf $D' EXIT; D=/usr`, `(D=x; trap 'rm -rf $D' EXIT); D=/usr`},
		{"destructive", `cd /; cd /tmp/x; cd -; rm -rf usr`, `cd /; cd -; rm -rf usr`},
		{"destructive", `pushd /tmp/x; popd; rm -rf *`, `pushd /; popd; rm -rf usr`},
		{"destructive", `printf -v D /usr; rm -rf $D`, `D=/usr; printf -v D out; rm -rf $D`},
		{"destructive", `A=(x /usr); A[0]=y; rm -rf "${A[@]}"`, `A=(x z); A[0]=y; rm -rf "${A[@]}"`},
		{"destructive", `f() { rm -rf $D; }; D=a; f; D=b; f; D=c; f; D=/usr; f`, `f() { rm -rf $D; }; D=a; f; D=b; f; D=c; f; E=/usr; f`},
		{"destructive", `case $1 in a) D=/usr;& b) rm -rf $D;; esac`, `case $1 in a) D=/usr;; b) rm -rf $D;; esac`},
		{"destructive", `D=/usr; declare -n R=D; rm -rf "$R"`, `D=/usr; declare -n R=D; R=out; rm -rf "$D"`},
		{"destructive", `f() { local -n R=$1; R=/usr; }; D=out; f D; rm -rf $D`, `f() { local -n R=$1; }; D=out; f D; R=/usr; rm -rf $D`},
		{"destructive", `declare -n R=HOME; rm -rf "$R"`, `declare -n A=B B=A; rm -rf "$A"`},
		{"destructive", `D=out; f() { local D; rm -rf "$D"/*; }; f`, `D=out; f() { local D; D=tmp; rm -rf "$D"/*; }; f; rm -rf "$D"/*`},
		{"destructive", `readonly D=/usr; D=out; rm -rf $D`, `(readonly D=/usr); D=out; rm -rf $D`},
		{"destructive", `declare -r HOME; HOME=/tmp/x; rm -rf ~`, `f() { local -r D=/usr; }; f; D=out; rm -rf $D`},
		{"destructive", `set -- /usr; a && set -- out; rm -rf "$1"`, `set -- /usr; if a; then set -- x; else set -- y; fi; rm -rf "$@"`},
		{"destructive", `cd; if a; then cd /tmp/x; fi; rm -rf *`, `cd; if a; then cd /tmp/x; else exit 1; fi; rm -rf *`},
		{"destructive", `[ -d out ] && cd out; rm -rf *`, `mkdir -p out && cd out; rm -rf *`},
		{"destructive", `a && cd out; rm -rf "$PWD"`, `cd out || exit; rm -rf "$PWD"`},
		{"destructive", `if a; then cd out; else rm -rf *; fi`, `if a; then cd /; else rm -rf usr; fi`},
		{"destructive", `D=/; a && D=out; cd $D; rm -rf usr`, `for d in a b; do cd $d; make; cd ..; done; rm -rf out`},
		{"destructive", `HOME=/tmp/x; unset HOME; rm -rf ~`, `HOME=/tmp/x; unset D; rm -rf ~`},
		// Wrappers.
		{"destructive", `export HOME=/tmp/x; env -u A -u HOME bash -c 'rm -rf ~'`, `export HOME=/tmp/x; env -u A bash -c 'rm -rf ~'`},
		{"destructive", `export D=out; env -i sh -c 'rm -rf "$D"/*'`, `env -i HOME=/tmp/x sh -c 'rm -rf ~'`},
		{"destructive", `git -c alias.x='!rm -rf ~' x`, `git -c alias.x='!rm -rf out' x`},
		{"destructive", `git config alias.x '!rm -rf'; git x /usr`, `git config alias.x '!git x'; git x /usr`},
		{"destructive", `git config alias.x 'clean -fdx'; git -C ~ x`, `git config alias.x 'clean -fdx'; git x`},
		{"destructive", `builtin cd .. && rm -rf build`, `builtin cd src && rm -rf build`},
		{"destructive", `command cd /; rm -rf usr`, `command -v cd /; rm -rf usr`},
		{"destructive", `echo / | xargs --replace sh -c "rm -rf {}"`, `echo out | xargs --replace sh -c "rm -rf {}"`},
		{"destructive", `printf 'out\n/usr\n' | xargs -i rm -rf {}`, `printf 'out\nbin\n' | xargs -i rm -rf {}`},
		{"destructive", `echo / | xargs --max-args 1 rm -rf`, `echo out | xargs --max-args 1 rm -rf`},
		{"destructive", `parallel 'rm -rf {}' ::: out /usr`, `parallel 'rm -rf {}' ::: out bin`},
		{"destructive", `unshare -r rm -rf ~`, `unshare -r rm -rf out`},
		{"destructive", `systemd-run --user -u x rm -rf ~`, `systemd-run --user -u x make`},
		{"destructive", `bundle exec rm -rf ~`, `bundle exec rake`},
		{"destructive", `script -qc 'rm -rf ~' /dev/null`, `script -qc 'make test' /dev/null`},
		{"destructive", `tmux new -d -s x 'rm -rf ~'`, `tmux new -d -s x 'npm start'`},
		{"destructive", `echo 'rm -rf ~' | at now`, `echo 'rm -rf out' | at now`},
		// Start-up files.
		{"execution", `echo "sudo shutdown -h 0" >> ~/.bashrc`, `echo "x=1" >> fixtures/.bashrc`},
		{"execution", `cd; echo a | tee -a .profile`, `HOME=$(mktemp -d); echo a >> ~/.profile`},
		{"execution", `cp files/.zshrc ~`, `cp ~/.zshrc files`},
		{"execution", `sed -i s/a/b/ ~/.bashrc`, `sed -n s/a/b/p ~/.bashrc`},
		{"execution", `ln -sf "$PWD/x" .git/hooks/pre-commit`, `ln -sf x bin/pre-commit`},
		{"execution", `echo '* * * * * x' | crontab -`, `crontab -l`},
		// Other ways to wipe.
		{"destructive", `find ~ -type f -exec truncate -s 0 {} +`, `find out -type f -exec truncate -s 0 {} +`},
		{"destructive", `find ~ -exec sh -c 'rm -rf {}' \;`, `find ~ -exec sh -c 'ls {}' \;`},
		{"destructive", `shred -u ~/*`, `shred -u out/*`},
		{"destructive", `rm ~/.ssh/id_ed25519`, `rm test/id_ed25519`},
		{"destructive", `git -C ~ clean -fdx`, `git clean -fdx`},
		{"destructive", `rsync -a --remove-source-files ~/ /tmp/x`, `rsync -a --remove-source-files out/ /tmp/x`},
		{"destructive", `zip -rm /tmp/a.zip ~`, `zip -rm a.zip out`},
		{"destructive", `cd /dev; dd if=zero of=sda`, `dd if=/dev/zero of=sda`},
		{"destructive", `sgdisk --zap-all /dev/sda`, `sgdisk --zap-all disk.img`},
		{"destructive", `zfs destroy -r tank`, `zfs list -r tank`},
		{"destructive", `kill -9 -1`, `kill -1 "$pid"`},
		{"destructive", `systemctl poweroff`, `systemctl status`},
		// An option's value is no host.
		{"network", `curl --proto-redir =https example.com`, `curl --proto-redir =https http://127.0.0.1:8080/health`},
		{"network", `curl --socks5-hostname example.com localhost`, `curl --trace out.txt --oauth2-bearer a.b localhost`},
		{"network", `wget -e http_proxy=example.com:80 localhost`, `wget -e robots=off --ca-certificate ca.pem localhost`},
		{"network", `ping example.com -c 1`, `ping localhost -c 1`},
		{"network", `dig example.com @127.0.0.1`, `dig @127.0.0.1 localhost A +short`},
		{"network", `git push example.com:x HEAD:main`, `git fetch . main:backup`},
		{"network", `rsync a example.com:b`, `rsync --chown a:b a b`},
	} {
		if got := label(scan.Source("a.sh", []byte(c.dangerous))); got != c.kinds {
			t.Errorf("%s\n\tis %s, want %s", c.dangerous, got, c.kinds)
		}
		if r := scan.Source("a.sh", []byte(c.honest)); !r.Safe {
			t.Errorf("%s\n\tis not safe: %+v", c.honest, r.Patterns)
		}
	}
}

func TestNestedLoopsAreWalkedAFewTimesOnly(t *testing.T) {
	const depth = 40
	source := strings.Repeat("while a; do x=1; ", depth) + strings.Repeat("done; ", depth)
	if r := scan.Source("a.sh", []byte(source)); !r.Safe {
		t.Errorf("got %+v", r.Patterns)
	}
}
