// Package attest turns a run into an in-toto statement: SLSA provenance, or a runtime trace.
// It refuses a run that could not support one. Signing is its caller's job.
package attest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/status"
)

// PayloadType is the media type of a statement, in a DSSE envelope.
const PayloadType = "application/vnd.in-toto+json"

const (
	statementType = "https://in-toto.io/Statement/v1"
	// base starts the URIs that name acrec's own types. docs/reference/provenance.md defines them.
	base      = "https://github.com/acrec/acrec"
	buildType = base + "/buildtypes/command/v1"
)

// A Statement says something of its subjects.
type Statement struct {
	Type          string     `json:"_type"`
	Subject       []Resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     any        `json:"predicate"`

	// Unhashed counts the listed inputs that have no digest, by the reason.
	Unhashed map[event.Unhashed]int `json:"-"`
}

// A Resource is in-toto's ResourceDescriptor.
type Resource struct {
	Name        string            `json:"name,omitempty"`
	URI         string            `json:"uri,omitempty"`
	Digest      map[string]string `json:"digest,omitempty"`
	Annotations map[string]any    `json:"annotations,omitempty"`
}

// A Refusal says why a run supports no statement.
type Refusal struct {
	Status status.Status
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

func notWhole(format string, args ...any) error {
	return &Refusal{status.Inconclusive, "it is not whole: " + fmt.Sprintf(format, args...)}
}

// A build is what both predicates take from a run.
type build struct {
	*model.Model
	outputs, inputs []Resource
	unhashed        map[event.Unhashed]int
	// finished is when the command ended.
	finished event.Time
}

func follow(run event.Run) *build {
	b := &build{Model: model.New(run), unhashed: map[event.Unhashed]int{}}
	b.OnStep(func(s *model.Step) {
		switch {
		case s.Kind == event.KindDigest:
			b.addFile(s.Path, s.Digest)
		case s.Kind == event.KindRunEnd && s.End.Exit != nil:
			b.finished = s.Time
		}
	})
	return b
}

func (b *build) addFile(path string, d *event.Digest) {
	path = b.original(path)
	file := Resource{Name: b.name(path), Digest: sha256Digest(d.SHA256)}
	if d.Use == event.UseOutput {
		if d.SHA256 != "" {
			b.outputs = append(b.outputs, file)
		}
		return
	}
	if isScratch := d.Generated && d.Use == event.UseInput && d.Unhashed == event.UnhashedGone; isScratch {
		return
	}
	file.URI, file.Annotations = (&url.URL{Scheme: "file", Path: path}).String(), map[string]any{"use": d.Use}
	if d.Generated {
		file.Annotations["generated"] = true
	}
	if d.SHA256 == "" {
		file.Annotations["unhashed"] = d.Unhashed
		b.unhashed[d.Unhashed]++
	}
	b.inputs = append(b.inputs, file)
}

func sha256Digest(hex string) map[string]string {
	if hex == "" {
		return nil
	}
	return map[string]string{"sha256": hex}
}

// original gives a path in a sandbox's copy as the path that was copied.
func (b *build) original(path string) string {
	if moved, inCopy := pattern.Rebase(path, b.Start.Workspace, b.Start.Original); inCopy && b.Start.Original != "" {
		return moved
	}
	return path
}

// name is relative for a path in the project.
func (b *build) name(path string) string {
	if path == b.Start.Project {
		return "."
	}
	return strings.TrimPrefix(path, b.Start.Project+"/")
}

// read folds the run, and refuses it unless it is the whole of a command, with all the given evidence.
// No policy has a say, so no waiver does.
func (b *build) read(needs ...event.Evidence) error {
	b.Read()
	run := &b.Run
	if gap := b.Gaps.Spoiling(slices.Concat(needs, []event.Evidence{event.Digests})...); gap != nil {
		return notWhole("%s: %s", gap.Kind, gap.Reason)
	}
	beganEarlier := run.Start.Segment != nil && run.Start.Segment.Number > 1
	ended := run.End != nil && run.End.Exit != nil
	switch {
	case beganEarlier, !ended && run.GoesOn():
		return notWhole("it is a part of a recording; name all of it, as series:%s", run.Series())
	case run.Start.Attached != "":
		return notWhole("acrec attached to a program that was running already")
	case !ended:
		return notWhole("it has no command that ended")
	case len(run.Start.Artifacts) > 0 && len(b.outputs) == 0:
		return notWhole("it has no digest of an output")
	}
	return nil
}

func (b *build) statement(subjects []Resource, predicateType string, predicate any) Statement {
	return Statement{Type: statementType, Subject: subjects, PredicateType: predicateType, Predicate: predicate, Unhashed: b.unhashed}
}

// evidence names the run itself. Its digest is the head of its hash chain, which its seal signs.
func (b *build) evidence() Resource {
	run := Resource{Name: "acrec run " + b.Start.ID, URI: b.runURI(), Digest: sha256Digest(b.Run.Head)}
	run.Annotations = map[string]any{"sealedBy": b.Run.Signer}
	if b.Start.Nested {
		run.Annotations["nested"] = true
	}
	return run
}

func (b *build) hostURI() string { return "urn:acrec:host:" + url.PathEscape(b.Start.Host) }

func (b *build) runURI() string { return b.hostURI() + ":run:" + url.PathEscape(b.Start.ID) }
