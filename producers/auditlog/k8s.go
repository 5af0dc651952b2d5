package auditlog

import (
	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
)

// k8sParser reads the audit log of a Kubernetes API server. A request is logged
// at each of its stages, under one audit id.
type k8sParser struct{ *dialect }

func newK8s(d *dialect) parser { return k8sParser{d} }

func isK8s(record gjson.Result) bool {
	return record.Get("auditID").Exists() && record.Get("verb").Exists() || record.Get("items.0.auditID").Exists()
}

func (p k8sParser) parse(record string, e *entry) error {
	value, err := object(record)
	if err != nil {
		return err
	}
	if e.unknown = !isK8s(value); e.unknown {
		return nil
	}
	items := []gjson.Result{value}
	if list := value.Get("items"); list.IsArray() {
		items = list.Array()
	}
	for _, item := range items {
		c := p.request(item)
		e.time = c.Logged
		e.add(c)
	}
	return nil
}

func (p k8sParser) request(item gjson.Result) event.Claim {
	return event.Claim{
		ID:      item.Get("auditID").Str,
		Logged:  stamp(first(item, "requestReceivedTimestamp", "timestamp", "stageTimestamp").Str),
		Actor:   first(item, "impersonatedUser.username", "user.username").Str,
		Action:  item.Get("verb").Str,
		Target:  item.Get("requestURI").Str,
		Outcome: p.outcome(&[roles]string{roleOutcome: item.Get("responseStatus.code").String()}, nil),
	}
}
