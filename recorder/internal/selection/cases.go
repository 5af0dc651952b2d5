package selection

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/cases"
)

// A Shard is one of several equal parts of a list of cases. The zero Shard is the whole.
type Shard struct{ index, count int }

// Set reads I/N, with I counted from 1.
func (s *Shard) Set(text string) error {
	if s.count != 0 {
		return errors.New("only one can be given")
	}
	i, n, _ := strings.Cut(text, "/")
	s.index, _ = strconv.Atoi(i)
	s.count, _ = strconv.Atoi(n)
	if s.index < 1 || s.index > s.count {
		return errors.New("use I/N, such as 1/4, with I from 1 to N")
	}
	return nil
}

// Cases narrows a list by a pattern for their names, as Query.Case is, and then to a shard.
func Cases(all []*cases.Case, pattern string, shard Shard) ([]*cases.Case, error) {
	matches := casePattern(pattern)
	named := slices.DeleteFunc(slices.Clone(all), func(c *cases.Case) bool { return !matches(c.Name) })
	switch {
	case len(named) == 0:
		return nil, fmt.Errorf("no case is named %q", pattern)
	case shard.index > len(named):
		return nil, fmt.Errorf("shard %d/%d is empty: there are only %d cases", shard.index, shard.count, len(named))
	case shard.count == 0:
		return named, nil
	}
	var part []*cases.Case
	for i := shard.index - 1; i < len(named); i += shard.count {
		part = append(part, named[i])
	}
	return part, nil
}
