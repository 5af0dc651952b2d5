package compliance

import (
	"encoding/json"
	"fmt"

	"github.com/acrec/acrec/bus/event"
)

// A Notice is news from a run that is being judged live. It has either a Finding or a Gap.
type Notice struct {
	Type NoticeType
	// Time is when the finding's first event happened, or when the gap or the withdrawal became known.
	Time    event.Time
	Host    string
	Finding *Finding
	Gap     *Gap
}

// A NoticeType says what a notice tells.
type NoticeType string

// The types of notice.
const (
	NoticeFinding NoticeType = "finding"
	NoticeGap     NoticeType = "gap"
	// NoticeWithdrawn takes back an earlier notice, as when a log's record comes after its window.
	NoticeWithdrawn NoticeType = "withdrawn"
)

// Run returns the id of the run, or of the segment, that the notice is about.
func (n Notice) Run() string {
	if n.Finding != nil {
		return n.Finding.Run
	}
	return n.Gap.Run
}

// Case returns the name of that run.
func (n Notice) Case() string {
	if n.Finding != nil {
		return n.Finding.Case
	}
	return n.Gap.Case
}

// String is the whole notice on one line. It holds recorded text.
func (n Notice) String() string {
	var line string
	if f := n.Finding; f != nil {
		line = fmt.Sprintf("finding %s (%s): %s", f.ID, f.Rule, f)
	} else {
		line = fmt.Sprintf("gap (%s): %s", n.Gap.Kind, n.Gap)
	}
	if n.Type == NoticeWithdrawn {
		return "withdrawn, " + line
	}
	return line
}

// MarshalJSON gives the fields of the finding or the gap, with type, time and host beside them.
func (n Notice) MarshalJSON() ([]byte, error) {
	if n.Finding != nil {
		return json.Marshal(struct {
			Type NoticeType `json:"type"`
			Time event.Time `json:"time"`
			Host string     `json:"host"`
			*Finding
		}{n.Type, n.Time, n.Host, n.Finding})
	}
	return json.Marshal(struct {
		Type NoticeType `json:"type"`
		Time event.Time `json:"time"`
		Host string     `json:"host"`
		*Gap
	}{n.Type, n.Time, n.Host, n.Gap})
}
