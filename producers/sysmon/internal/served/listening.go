package served

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// These match the rows of listening sockets in the tables that proc_net(5) describes.
const (
	tcpRow  = `(?m)^ *\d+: \w+:(\w+) \S+ 0A(?: +\S+){5} +(\d+) ` // the port in hex, and the inode
	unixRow = `(?m)^\S+ \w+ \w+ 00010000 \w+ \w+ +(\d+) (.+)$`   // the inode, and the name
)

// Listening returns the addresses that some processes listen on.
func Listening(pids []int) map[Address]bool {
	addresses, owners := map[Address]bool{}, socketOwners(pids)
	if len(owners) == 0 {
		return addresses
	}
	for _, row := range readRows(tcpRow, "tcp", "tcp6") {
		if port, err := strconv.ParseUint(row[1], 16, 16); err == nil && owners[row[2]] != 0 {
			addresses[Port(uint16(port))] = true
		}
	}
	for _, row := range readRows(unixRow, "unix") {
		if pid := owners[row[1]]; pid != 0 {
			addresses[Socket(realName(row[2], pid))] = true
		}
	}
	return addresses
}

// socketOwners maps the inode of each socket that the processes have open to one of them.
func socketOwners(pids []int) map[string]int {
	owners := map[string]int{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor) // it may have been closed
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				owners[strings.TrimSuffix(inode, "]")] = pid
			}
		}
	}
	return owners
}

func readRows(pattern string, tables ...string) (rows [][]string) {
	row := regexp.MustCompile(pattern)
	for _, name := range tables {
		table, _ := os.ReadFile("/proc/self/net/" + name) // a kernel may lack IPv6
		rows = append(rows, row.FindAllStringSubmatch(string(table), -1)...)
	}
	return rows
}

// realName resolves a socket's name, which the kernel keeps as the program spelled it.
func realName(name string, pid int) string {
	if strings.HasPrefix(name, "@") {
		return name
	}
	if !filepath.IsAbs(name) {
		name = fmt.Sprintf("/proc/%d/cwd/%s", pid, name)
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
