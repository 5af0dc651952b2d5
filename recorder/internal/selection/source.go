package selection

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// A source is a store or a hub, and whose runs to accept from it.
type source struct {
	list  func(prefix string, trust token.Trust) ([]archive.Entry, error)
	trust token.Trust
	// path says where a run's file belongs, and pruned how many of a series' oldest
	// segments were deleted on purpose. A hub has no path.
	path   func(id string) string
	pruned func(series, host string, trust token.Trust) int
	// hub is nil for a store.
	hub *hub.Client
	// restorer is nil unless the daemon may hold runs of the store.
	restorer *restorer
}

// siteSource is the site's store, with what the daemon holds for it.
func siteSource(site *recorder.Site, trust token.Trust) source {
	from := storeSource(site.Store, trust)
	switch daemon := folder.Around(site.Store.Dir()); {
	case string(daemon) == site.Store.Dir():
		return machineSource(daemon, site.Store, trust)
	case daemon == "":
		if from.restorer = newRestorer(site, trust); from.restorer != nil {
			from.list = from.restorer.list
		}
	}
	return from
}

func storeSource(s *store.Store, trust token.Trust) source {
	return source{list: s.List, trust: trust, path: s.Path, pruned: s.Pruned}
}

// checkFileName gives a gap to a segment that lies in the store under another's name, as
// whoever asks for that other would be answered about this one.
func checkFileName(run event.Run, from source) event.Run {
	if from.path == nil {
		return run
	}
	home := from.path(run.Start.ID)
	if filepath.Dir(run.File) == filepath.Dir(home) && run.File != home {
		archive.MarkIncomplete(&run, fmt.Sprintf("the file %s holds another segment, %s: it was swapped", filepath.Base(run.File), run.Start.ID))
	}
	return run
}

// runs returns those whose ids start with prefix.
func (s source) runs(prefix string) ([]archive.Entry, error) {
	entries, err := s.list(prefix, s.trust)
	for i := range entries {
		entries[i].Run = dated(entries[i].Run)
	}
	return entries, err
}

// dated gives a run that is too damaged to have a time that of its file. Taken for
// old, it would never be the last and be pruned at once, and others would pass without it.
func dated(run event.Run) event.Run {
	if run.Start.Time == 0 {
		if info, err := os.Stat(run.File); err == nil {
			run.Start.Time = event.At(info.ModTime())
		}
	}
	return run
}

// isExport tells a file that stands for a whole store from one that is a single run.
func isExport(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && export.Digest(name) != ""
}

// file returns the runs in a run file or an export. Damage is listed as a run of its own.
func (s source) file(name string) ([]archive.Entry, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("no run or run file is called %q (`acrec runs` lists the runs)", name)
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name the run files in it, or give it as --store", name)
	}
	files, err := export.Open(name)
	entries := make([]archive.Entry, len(files))
	for i, file := range files {
		entries[i] = file.Entry(s.trust)
	}
	if err != nil {
		entries = append(entries, archive.Missing(filepath.Base(name), name, err.Error()))
	}
	return entries, nil
}
