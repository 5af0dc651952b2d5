package sysmon_test

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

var nativeABI = map[string]calls.ABI{"amd64": calls.AMD64, "arm64": calls.ARM64}[runtime.GOARCH]

var unwatchedCalls = map[string]int{
	"dup": unix.SYS_DUP, "chdir": unix.SYS_CHDIR, "ppoll": unix.SYS_PPOLL, "memfd_create": unix.SYS_MEMFD_CREATE,
	"getsockname": unix.SYS_GETSOCKNAME, "fcntl": unix.SYS_FCNTL,
	"pidfd_open": unix.SYS_PIDFD_OPEN,
}

var constants = strings.NewReplacer("CWD", "-100", "TMPFILE", strconv.Itoa(unix.O_TMPFILE|unix.O_WRONLY), "NO_NEW_PRIVS", "prctl 38 1 0 0 0")

// script turns named syscalls, separated by semicolons, into the probe's arguments.
// "#name" is a syscall's number.
func script(abi calls.ABI, text string) (args []string) {
	number := func(name string) string {
		if spec := calls.Named(name); spec != nil {
			return strconv.Itoa(int(spec.Numbers[abi]))
		} else if n, ok := unwatchedCalls[name]; ok {
			return strconv.Itoa(n)
		}
		return name
	}
	for call := range strings.SplitSeq(constants.Replace(text), ";") {
		name, rest, _ := strings.Cut(strings.TrimSpace(call), " ")
		if before, after, found := strings.Cut(rest, "#"); found {
			filtered, action, _ := strings.Cut(after, ":")
			rest = before + number(filtered) + ":" + action
		}
		args = append(args, number(name)+" "+rest)
	}
	return append([]string{"calls"}, args...)
}

func (b *bed) probeLine(text string) []string {
	return append([]string{b.probe}, script(nativeABI, text)...)
}

func (b *bed) calls(text string) *recording {
	b.Helper()
	return b.run(b.probeLine(text)...)
}

// sockaddr is an IP address in hex.
func sockaddr(address string) string {
	a := netip.MustParseAddrPort(address)
	raw := binary.BigEndian.AppendUint16([]byte{unix.AF_INET, 0}, a.Port())
	if a.Addr().Is6() {
		raw[0], raw = unix.AF_INET6, append(raw, 0, 0, 0, 0)
	}
	return hex.EncodeToString(append(append(raw, a.Addr().AsSlice()...), make([]byte, 8)...))
}

// inet and local are the two arguments that pass an address.
func inet(address string) string {
	raw := sockaddr(address)
	return "x:" + raw + " " + strconv.Itoa(len(raw)/2)
}

func local(path string) string {
	return "x:0100" + hex.EncodeToString([]byte(path)) + " " + strconv.Itoa(2+len(path))
}
