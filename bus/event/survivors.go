package event

import (
	"fmt"
	"slices"
	"strings"
)

func (s Survivor) String() string { return fmt.Sprintf("%s (pid %d)", s.Program, s.PID) }

// AllIdle reports whether there are survivors, and all are idle helpers.
func AllIdle(survivors []Survivor) bool { return len(survivors) > 0 && len(Busy(survivors)) == 0 }

// Busy returns the survivors that are not idle helpers.
func Busy(survivors []Survivor) []Survivor {
	return slices.DeleteFunc(slices.Clone(survivors), func(s Survivor) bool { return s.Idle })
}

// NameSurvivors lists the first few, for a person.
func NameSurvivors(survivors []Survivor) string {
	const most = 5
	var names []string
	for _, s := range survivors[:min(len(survivors), most)] {
		names = append(names, s.String())
	}
	if len(survivors) > most {
		names = append(names, fmt.Sprintf("and %d more", len(survivors)-most))
	}
	return strings.Join(names, ", ")
}
