package scan

import (
	"slices"
	"strings"
)

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// takesNext reports whether an option's value is the next argument. In a bundle
// such as -sSo, the first letter that takes a value ends the bundle.
func takesNext(option, valued string) bool {
	if strings.HasPrefix(option, "--") {
		return among(option, valued)
	}
	for i, letter := range option[1:] {
		if among("-"+string(letter), valued) {
			return i == len(option)-2
		}
	}
	return false
}

// leadingOptions splits arguments at the first operand.
func leadingOptions(args []string, valued string) (options, rest []string) {
	i := 0
	for ; i < len(args) && isOption(args[i]); i++ {
		if args[i] == "--" {
			return args[:i], args[i+1:]
		}
		if takesNext(args[i], valued) && i+1 < len(args) {
			i++
		}
	}
	return args[:i], args[i:]
}

// operands returns the arguments that are neither options nor their values.
func operands(args []string, valued string) []string {
	var found []string
	for {
		options, rest := leadingOptions(args, valued)
		if len(rest) == 0 || len(options)+len(rest) < len(args) {
			return slices.Clip(append(found, rest...))
		}
		found, args = append(found, rest[0]), rest[1:]
	}
}

// hasOption looks for one of the letters in a bundle, or for a long option,
// which may be abbreviated.
func hasOption(args []string, letters, long string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		if !strings.HasPrefix(arg, "--") {
			return isOption(arg) && strings.ContainsAny(arg, letters)
		}
		return len(arg) > 2 && strings.Contains(" "+long, " "+arg)
	})
}

// optionValue returns the value of the first of the named options.
func optionValue(args []string, names string) (string, bool) {
	for i, arg := range args {
		for name := range strings.FieldsSeq(names) {
			short := len(name) == 2
			switch {
			case i+1 < len(args) && (arg == name || short && isOption(arg) && takesNext(arg, name)):
				return args[i+1], true
			case strings.HasPrefix(arg, name+"="), short && strings.HasPrefix(arg, name):
				return strings.TrimPrefix(arg[len(name):], "="), true
			}
		}
	}
	return "", false
}
