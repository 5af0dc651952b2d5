package yamlfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest words the advice for a name that is not one of the known ones:
// `did you mean "allow"?` if one is near it, and otherwise a list of them.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "none is expected here"
	}
	name = strings.ToLower(name[:min(len(name), 100)])
	nearest, least := "", len(name)+100
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	if least <= max(2, len(nearest)/3) || len(known) == 1 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q; known: %s", nearest, strings.Join(known, ", "))
}
