package recorder

import "github.com/acrec/acrec/guard/policy"

// Policies says which policy judges each run: the file that the user named, if
// any, then the case's own, then the nearest acrec.policy.yaml, then the built-in one.
func (s *Site) Policies(named string) (policy.Choice, error) {
	return policy.Choose(named, s.Project, s.searchPath())
}
