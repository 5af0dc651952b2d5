package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/bus/store"
)

// receipts is a machine's memory of which of a store's runs one hub has acknowledged:
// an empty file for each. A receipt outlasts its run, until that expires on the hub.
type receipts struct {
	store *store.Store
	dir   string
}

// lostSuffix marks the receipt of a run that neither has any more, once that has been reported.
const lostSuffix = ".lost"

func receiptsOf(s *store.Store, credentials *hub.Credentials) receipts {
	machine, _ := credentials.Machine()
	digest := sha256.Sum256([]byte(string(credentials.Hub()) + " " + machine))
	return receipts{s, filepath.Join(s.Dir(), "pushed", fmt.Sprintf("%x", digest[:8]))}
}

// note keeps a receipt, if the run is the store's. A store that is read-only does without.
func (r receipts) note(id string) {
	if sealed, _ := r.store.Has(id); sealed && os.MkdirAll(r.dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(r.dir, id), nil, 0o600)
	}
}

func (r receipts) noteLost(id string) {
	_ = os.Rename(filepath.Join(r.dir, id), filepath.Join(r.dir, id+lostSuffix)) // else it is reported again
}

// missing returns the runs that the hub has acknowledged, and now neither holds nor has on record as expired.
func (r receipts) missing(client *hub.Client) ([]string, error) {
	files, err := os.ReadDir(r.dir)
	if err != nil && !os.IsNotExist(err) {
		return nil, fmt.Errorf("cannot tell which runs the hub has acknowledged: %w", err)
	}
	var ids []string
	for _, file := range files {
		if !strings.Contains(file.Name(), ".") {
			ids = append(ids, file.Name())
		}
	}
	lost, expired, err := client.Lacks(context.Background(), ids)
	if hub.IsUnknownRequest(err) {
		return nil, nil
	}
	for _, id := range expired {
		os.Remove(filepath.Join(r.dir, filepath.Base(id)))
	}
	return lost, err
}
