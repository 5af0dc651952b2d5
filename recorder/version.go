package recorder

import "runtime/debug"

// version is set by the linker, in the Makefile.
var version string

// Version names this build of acrec.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
