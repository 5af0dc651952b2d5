package compliance

// A SavedNotice is a Notice with nothing in private fields that its text needs, so that it can be encoded and told later.
type SavedNotice struct {
	Notice                Notice
	Overflow, OwnRecord   bool
	RecordPhrase, Program string
}

// Save returns the notice in a form that can be kept.
func (n Notice) Save() SavedNotice {
	saved := SavedNotice{Notice: n}
	if f := n.Finding; f != nil {
		saved.Overflow, saved.Program = f.overflow, f.Process.name
		if f.Claim != nil {
			saved.OwnRecord, saved.RecordPhrase = f.Claim.own, f.Claim.phrase
		}
	}
	return saved
}

// Restore reverses Save.
func (s SavedNotice) Restore() Notice {
	n := s.Notice
	if n.Finding != nil {
		n.Finding = new(*n.Finding)
		n.Finding.overflow, n.Finding.Process.name = s.Overflow, s.Program
		if n.Finding.Claim != nil {
			n.Finding.Claim = new(*n.Finding.Claim)
			n.Finding.Claim.own, n.Finding.Claim.phrase = s.OwnRecord, s.RecordPhrase
		}
	}
	return n
}
