package format

import (
	"cmp"
	"errors"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// k8sParser reads the audit log of a Kubernetes API server. A request is logged
// at each of its stages, under one audit id.
type k8sParser struct {
	*Format
	clock *logtime.Parser
}

func newK8s(f *Format, _ record.Origin, clock *logtime.Parser) record.Parser {
	return k8sParser{f, clock}
}

func isK8s(_ *Format, r record.Record) bool {
	object, _ := record.Object(r.Text) // what is no object has no fields
	if object.Get("auditID").Exists() {
		return record.First(object, "requestURI", "stage").Exists()
	}
	return object.Get("kind").Str == "Event" && strings.HasPrefix(object.Get("apiVersion").Str, "audit.k8s.io/")
}

// podSession matches the requests of kubectl exec, attach and port-forward.
var podSession = lazyregexp.New(`/pods/[^/]+/(exec|attach|portforward)/?$`)

func (p k8sParser) Parse(r record.Record, e *record.Entry) error {
	object, err := record.Object(r.Text)
	if err != nil {
		return err
	}
	c := event.Claim{
		ID: object.Get("auditID").Str, Actor: object.Get("user.username").Str,
		Action: object.Get("verb").Str, Target: object.Get("requestURI").Str,
		Outcome: p.requestOutcome(wholeNumber(object.Get("responseStatus.code").String())),
	}
	if c.Action == "" || c.Target == "" {
		return errors.New("the record lacks the verb or the requestURI of a Kubernetes audit event")
	}
	if impersonated := object.Get("impersonatedUser"); impersonated.IsObject() {
		c.Actor, c.Impersonator = impersonated.Get("username").Str, c.Actor
		if c.Impersonator == "" {
			err = errors.New("the record does not say who impersonated the user")
		}
	}
	switch path := event.RequestPath(c.Target); {
	case c.Action == "get" && podSession().MatchString(path):
		// kubectl 1.30 moved to WebSockets, which begin with a GET. It is the same act as before.
		c.Action = "create"
	case c.Action == event.ActionDelete:
		// A policy takes the target of a delete for a file's name, in which "?" is a letter.
		c.Target = path
	}
	e.Add(c)
	var timeErr error
	e.Time, timeErr = p.clock.Parse(record.First(object, "requestReceivedTimestamp", "timestamp", "stageTimestamp").String())
	return cmp.Or(err, timeErr)
}
