package sandbox

// A launch is what the launcher does before it becomes the next program. Go
// cannot run code between fork and exec, so the launcher is this program again.
type launch struct {
	Path    string
	Cgroups []string
	// Binds are mounts to make, from and to, in a namespace of the launcher's own.
	Binds [][2]string
	// Each of these is zero where a cgroup does the work.
	Data, Processes uint64
	CPUs            int
}
