package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/acrec/acrec/projections/compliance"
)

const (
	protobufType = "application/x-protobuf"
	logsPath     = "/v1/logs"
)

// A collector takes OTLP/HTTP logs in binary protobuf, the encoding that every server has.
type collector struct {
	*endpoint
	version string
	// resource holds the attributes that all records share.
	resource map[string]string
}

func newCollector(address string, opts Options) (*collector, error) {
	e, err := newEndpoint(address, protobufType, opts.Version)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(e.url.Path, logsPath) {
		e.url = e.url.JoinPath(logsPath)
	}
	if err := addHeaders(e, opts.Getenv); err != nil {
		return nil, err
	}
	given, err := pairs(opts.Getenv, "OTEL_RESOURCE_ATTRIBUTES")
	resource := map[string]string{"service.name": "acrec", "service.version": opts.Version}
	maps.Copy(resource, given)
	return &collector{endpoint: e, version: opts.Version, resource: resource}, err
}

// addHeaders takes the variable for logs in place of the general one, as OpenTelemetry's exporters do.
func addHeaders(e *endpoint, getenv func(string) string) error {
	variable := "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
	if getenv(variable) == "" {
		variable = "OTEL_EXPORTER_OTLP_HEADERS"
	}
	headers, err := pairs(getenv, variable)
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("%s has a character that no HTTP header may hold", variable)
		}
		e.header.Set(name, value)
		e.secrets = append(e.secrets, strings.Fields(value)...)
	}
	return err
}

// pairs reads a variable of the form a=1,b=2, with percent-encoded values. Its error quotes none of it.
func pairs(getenv func(string) string, variable string) (map[string]string, error) {
	found := map[string]string{}
	for pair := range strings.SplitSeq(getenv(variable), ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, encoded, hasValue := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if name = strings.TrimSpace(name); name == "" || !hasValue || err != nil {
			return nil, fmt.Errorf("%s must look like name=value,name=value, with %%25 for a percent sign", variable)
		}
		found[name] = value
	}
	return found, nil
}

func (*collector) interval() time.Duration { return 100 * time.Millisecond }

// encode returns an ExportLogsServiceRequest with one record. Protobuf messages that
// are put end to end make one message, so a batch is its items in a row.
func (c *collector) encode(n *compliance.Notice) item {
	attributes := maps.Clone(c.resource)
	attributes["host.name"] = n.Host
	var resource proto
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		resource = resource.attribute(resourceAttributes, name, attributes[name])
	}
	scope := proto{}.text(scopeName, "acrec").text(scopeVersion, c.version)
	records := proto{}.bytes(scopeLogsScope, scope).bytes(scopeLogsRecords, logRecord(n, time.Now()))
	logs := proto{}.bytes(resourceLogsResource, resource).bytes(resourceLogsScopes, records)
	return item{data: proto{}.bytes(requestResourceLogs, logs)}
}

func (c *collector) post(ctx context.Context, batch []item) outcome {
	var body []byte
	for _, it := range batch {
		body = append(body, it.data...)
	}
	a, err := c.request(ctx, body)
	if err != nil {
		return c.unanswered(err)
	}
	isProtobuf := strings.HasPrefix(a.header.Get("Content-Type"), protobufType)
	switch {
	case a.ok() && isProtobuf:
		return c.partialSuccess(a.body, len(batch))
	case a.ok() && strings.HasPrefix(a.header.Get("Content-Type"), "text/html"):
		return outcome{err: errors.New("it answered with a web page, so it is no OTLP receiver")}
	case a.ok():
		return outcome{}
	case isProtobuf:
		reason, _ := proto(a.body).field(statusMessage)
		return c.refused(a, string(reason))
	default:
		return c.refused(a, string(a.body))
	}
}

// partialSuccess reads an ExportLogsServiceResponse. What it rejects must not be sent again.
func (c *collector) partialSuccess(response proto, sent int) outcome {
	partial, _ := response.field(responsePartialSuccess)
	_, rejected := partial.field(partialRejected)
	reason, _ := partial.field(partialMessage)
	if rejected == 0 {
		return outcome{warning: c.quote(string(reason))}
	}
	return outcome{
		err:      fmt.Errorf("it rejected %d of %d (%s)", rejected, sent, c.quote(string(reason))),
		accepted: sent - int(min(rejected, uint64(sent))),
	}
}
