// Package mounts reads mount tables, and finds where on the recorder's host a
// file in another mount namespace lives. It knows nothing of syscalls.
package mounts

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
)

// A Device names a filesystem, by the numbers of its superblock.
type Device struct{ Major, Minor uint32 }

// A Mount shows the folder Root of a filesystem at Point.
type Mount struct {
	ID, Parent  uint64
	Device      Device
	Root, Point string
	Type        string
}

// A Table is the mounts that one process sees, in the kernel's order.
type Table []Mount

// Read reads a mountinfo file.
func Read(file string) (Table, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return Parse(string(data))
}

// Parse parses the text of a mountinfo file.
func Parse(text string) (Table, error) {
	var table Table
	for line := range strings.Lines(text) {
		m, ok := parseLine(line)
		if !ok {
			return nil, fmt.Errorf("cannot understand the mount %q", line)
		}
		table = append(table, m)
	}
	return table, nil
}

func parseLine(line string) (Mount, bool) {
	own, filesystem, _ := strings.Cut(line, " - ")
	fields := strings.Split(own, " ")
	if len(fields) < 6 {
		return Mount{}, false
	}
	ok := true
	number := func(s string) uint64 {
		n, err := strconv.ParseUint(s, 10, 32)
		ok = ok && err == nil
		return n
	}
	major, minor, _ := strings.Cut(fields[2], ":")
	kind, _, _ := strings.Cut(filesystem, " ")
	m := Mount{
		ID: number(fields[0]), Parent: number(fields[1]), Device: Device{uint32(number(major)), uint32(number(minor))},
		Root: strings.TrimSuffix(unescape(fields[3]), "//deleted"), Point: unescape(fields[4]), Type: kind,
	}
	return m, ok
}

// unescape undoes the kernel's three-digit octal escapes.
func unescape(s string) string {
	before, after, found := strings.Cut(s, `\`)
	if !found || len(after) < 3 {
		return s
	}
	b, err := strconv.ParseUint(after[:3], 8, 8)
	if err != nil {
		return before + `\` + unescape(after)
	}
	return before + string([]byte{byte(b)}) + unescape(after[3:])
}

// ByID returns nil if the table has no such mount.
func (t Table) ByID(id uint64) *Mount {
	for i := range t {
		if t[i].ID == id {
			return &t[i]
		}
	}
	return nil
}

// Inside turns a path under the mount point into a path in the filesystem.
func (m *Mount) Inside(seen string) (string, bool) { return rebase(seen, m.Point, m.Root) }

func rebase(file, from, to string) (string, bool) {
	rest, ok := strings.CutPrefix(file, strings.TrimSuffix(from, "/"))
	if !ok || rest != "" && rest[0] != '/' {
		return "", false
	}
	return path.Join(to, rest), true
}

// Locate finds the path at which the table shows a file, given its path inside
// its filesystem. Of several, it prefers hint, then one that no later mount
// covers, then the one whose mount is nearest to the file.
func (t Table) Locate(device Device, inside, hint string) (found string, ok bool) {
	best := -1
	for i := range t {
		m := &t[i]
		if m.Device != device {
			continue
		}
		candidate, shown := rebase(inside, m.Root, m.Point)
		if !shown {
			continue
		}
		if candidate == hint {
			return candidate, true
		}
		score := len(m.Root)
		if !t.covers(m, candidate) {
			score += len(inside) + 1
		}
		if score > best {
			found, best = candidate, score
		}
	}
	return found, best >= 0
}

func (t Table) covers(m *Mount, file string) bool {
	for i := range t {
		if child := &t[i]; child.Parent == m.ID && child != m {
			if _, under := child.Inside(file); under {
				return true
			}
		}
	}
	return false
}

// Shadows reports whether a private mount keeps a file from a folder that the
// host has. Both paths are as the process sees them. A sandbox's own /dev, /proc
// and /sys hide nothing that a program means to keep.
func Shadows(point, file string) bool {
	for _, kernels := range []string{"/dev", "/proc", "/sys"} {
		if _, under := rebase(file, kernels, "/"); under {
			return false
		}
	}
	if point == "/" {
		point = path.Dir(file)
	}
	_, err := os.Stat(point)
	return err == nil && point != "/"
}
