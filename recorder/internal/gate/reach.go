package gate

import (
	"slices"

	"github.com/acrec/acrec/projections/adversarial"
)

// reach says what the tests reached of each implementation file. For one that
// can have no probes, the kernel's word that it was read or run must do.
func (w *workflow) reach() (files []adversarial.File) {
	for number, subject := range w.subjects {
		file := adversarial.File{Path: subject.Path, Reached: w.events.used[number], Unreached: []int{}}
		if subject.HasProbes() {
			changed, isPartly := w.changedLines[subject.Path]
			missed := slices.DeleteFunc(w.coverage.Missed(number), func(line int) bool { return isPartly && !changed[line] })
			file.Reached, file.Unreached = w.coverage.Reached(number), append(file.Unreached, missed...)
		}
		files = append(files, file)
	}
	return files
}
