package finder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// A Local is a search of this machine's stores.
type Local struct {
	Site    *recorder.Site
	Request selection.Request
	// AllProjects adds the default stores of all the user's projects.
	AllProjects bool
	Say         func(format string, args ...any)
}

// Search also returns the runs that were chosen.
func (l Local) Search(q *search.Query) (result search.Result, chosen selection.Chosen, err error) {
	sites, err := l.sites()
	if err != nil {
		return result, chosen, err
	}
	var finders []*Finder
	defer func() {
		for _, f := range finders {
			f.Close()
		}
	}()
	keys := fileKeys{}
	if namesFew(l.Request) {
		chosen, err = l.Request.ChooseAcross(sites, nil)
	} else {
		chosen, err = l.Request.ChooseAcross(sites, func(site *recorder.Site, trust token.Trust) selection.Cache {
			// A recorded program that writes to the store is a finding.
			f := Open(site.Store.IndexDir(), Options{ReadOnly: site.Nesting().Inside, Exposed: true, Trust: trust, Say: l.Say})
			finders = append(finders, f)
			return storeCache{f, keys}
		})
	}
	if err != nil {
		return result, chosen, err
	}
	result = Search(q, chosen, keys.of, finders...)
	for _, site := range sites {
		result.Searched.Places = append(result.Searched.Places, site.Store.Dir())
	}
	return result, chosen, nil
}

// sites returns one for each store.
func (l Local) sites() ([]*recorder.Site, error) {
	sites := []*recorder.Site{l.Site}
	if !l.AllProjects {
		return sites, nil
	}
	state := recorder.StateFolder()
	if state == "" {
		return nil, errors.New("HOME is not set, so the projects' stores cannot be found")
	}
	entries, err := os.ReadDir(state)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the projects' stores: %w", err)
	}
	for _, entry := range entries {
		site := l.Site.WithStore(filepath.Join(state, entry.Name()))
		isListed := slices.ContainsFunc(sites, func(s *recorder.Site) bool { return s.Store.Dir() == site.Store.Dir() })
		if !isListed && !entry.Type().IsRegular() {
			sites = append(sites, site)
		}
	}
	return sites, nil
}

// fileKeys holds the key of each sealed file by its path. A key is taken before the file is read.
type fileKeys map[string]string

func (k fileKeys) of(run *event.Run) string { return k[run.File] }

// stamp changes whenever a file does: only the kernel sets the time of the last change to an inode.
func stamp(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	key := []byte(filepath.Base(path))
	for _, n := range [...]uint64{stat.Ino, uint64(stat.Size), uint64(stat.Ctim.Nano())} {
		key = strconv.AppendUint(append(key, ' '), n, 36)
	}
	return string(key)
}

// A storeCache lists a store's runs from its index.
type storeCache struct {
	finder *Finder
	keys   fileKeys
}

func (c storeCache) Entry(path string, trust token.Trust) archive.Entry {
	key, file := stamp(path), archive.Open(path)
	c.keys[path] = key
	run, ok := c.finder.Listed(key, trust)
	if !ok {
		return file.Entry(trust)
	}
	run.File = path
	return archive.Entry{Run: run, Load: func() event.Run { return file.Run(trust) }, Open: func() (*archive.File, error) { return file, nil }}
}

func (c storeCache) Update(all []archive.Entry) {
	c.finder.Update(all, c.keys.of)
}
