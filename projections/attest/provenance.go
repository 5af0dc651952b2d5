package attest

import (
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/status"
)

const provenanceType = "https://slsa.dev/provenance/v1"

type provenance struct {
	BuildDefinition struct {
		BuildType          string `json:"buildType"`
		ExternalParameters struct {
			Command   []string          `json:"command"`
			Directory string            `json:"directory"`
			Artifacts []string          `json:"artifacts"`
			Labels    map[string]string `json:"labels,omitempty"`
		} `json:"externalParameters"`
		InternalParameters   machine    `json:"internalParameters"`
		ResolvedDependencies []Resource `json:"resolvedDependencies"`
	} `json:"buildDefinition"`
	RunDetails struct {
		Builder struct {
			ID      string            `json:"id"`
			Version map[string]string `json:"version"`
		} `json:"builder"`
		Metadata struct {
			InvocationID string     `json:"invocationId"`
			StartedOn    event.Time `json:"startedOn"`
			FinishedOn   event.Time `json:"finishedOn"`
		} `json:"metadata"`
		Byproducts []Resource `json:"byproducts"`
	} `json:"runDetails"`
}

// machine is where and how the command was recorded.
type machine struct {
	Host    string `json:"host"`
	UID     int    `json:"uid"`
	Kernel  string `json:"kernel,omitempty"`
	Arch    string `json:"arch,omitempty"`
	Monitor string `json:"monitor"`
	Sandbox string `json:"sandbox,omitempty"`
	Job     string `json:"job,omitempty"`
}

// Provenance says which command made a run's outputs, and from what.
func Provenance(run event.Run) (Statement, error) {
	b := follow(run)
	if err := b.read(event.Files, event.Execs); err != nil {
		return Statement{}, err
	}
	if len(b.outputs) == 0 {
		return Statement{}, errors.New("it names no output; record it with --artifact, or use --predicate runtime-trace")
	}
	if exit := run.End.Exit; exit.Status() != 0 {
		return Statement{}, &Refusal{status.Fail, fmt.Sprintf("its command failed (%s), so its outputs may be unfinished", exit)}
	}

	var p provenance
	start, definition, details := b.Start, &p.BuildDefinition, &p.RunDetails
	definition.BuildType = buildType
	given := &definition.ExternalParameters
	given.Command, given.Directory, given.Artifacts, given.Labels = start.Argv, b.name(b.original(start.Cwd)), start.Artifacts, start.Labels
	definition.InternalParameters = machine{start.Host, start.UID, start.Kernel, start.Arch, start.Monitor, start.Sandbox, start.Job}
	definition.ResolvedDependencies = append(source(start.Revision), b.inputs...)
	details.Builder.ID, details.Builder.Version = builderID(start), map[string]string{"acrec": start.Version}
	details.Metadata.InvocationID, details.Metadata.StartedOn, details.Metadata.FinishedOn = start.ID, start.Time, b.finished
	details.Byproducts = []Resource{b.evidence()}
	return b.statement(b.outputs, provenanceType, p), nil
}

// builderID tells the two ways of recording apart, as SLSA asks where they deserve different trust.
func builderID(start *event.RunStart) string {
	if start.Daemon != nil {
		return base + "/builders/daemon"
	}
	return base + "/builders/local"
}

// source is the commit that was checked out, if there was one.
func source(revision event.Revision) []Resource {
	if revision.Commit == "" {
		return nil
	}
	return []Resource{{
		Name: "git checkout", Digest: map[string]string{"gitCommit": revision.Commit},
		Annotations: map[string]any{"use": "source", "uncommittedChanges": revision.Changes != ""},
	}}
}
