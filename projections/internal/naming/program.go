package naming

import "regexp"

// IsPlainName reports whether a recorded program's name means only itself in a policy's condition.
func IsPlainName(name string) bool { return plainName.MatchString(name) }

var plainName = regexp.MustCompile(`^\w[\w.+-]*$`)
