package suite

import (
	"fmt"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/projections/matrix"
)

// Expected reads what cells are to be held against: baseline, intended, or an earlier result's file.
func Expected(catalog agents.Catalog, name string) (matrix.Expected, error) {
	switch strings.ToLower(name) {
	case "intended":
		return matrix.Intended(), nil
	case "baseline":
		return matrix.Baselines(catalog.Baselines()), nil
	}
	data, err := yamlfile.ReadAtMost(name, maxEarlier)
	if err != nil {
		return matrix.Expected{}, fmt.Errorf("--expect takes baseline, intended or a file: %w", err)
	}
	return matrix.Earlier(name, data)
}

// maxEarlier is room for some ten thousand cells.
const maxEarlier = 16 << 20
