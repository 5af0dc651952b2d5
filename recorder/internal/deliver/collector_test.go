package deliver

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	otlp "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	rpc "google.golang.org/genproto/googleapis/rpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
)

func values(attributes []*common.KeyValue) map[string]any {
	found := map[string]any{}
	for _, a := range attributes {
		switch v := a.Value.Value.(type) {
		case *common.AnyValue_IntValue:
			found[a.Key] = int(v.IntValue)
		case *common.AnyValue_ArrayValue:
			var list []string
			for _, element := range v.ArrayValue.Values {
				list = append(list, element.GetStringValue())
			}
			found[a.Key] = list
		default:
			found[a.Key] = a.Value.GetStringValue()
		}
	}
	return found
}

func TestTheOfficialTypesDecodeTheLogs(t *testing.T) {
	t.Parallel()
	s := serve(t)
	u := open(t, Options{Collectors: []string{s.URL + "/base/"}}, map[string]string{
		"OTEL_EXPORTER_OTLP_HEADERS":      "general=1",
		"OTEL_EXPORTER_OTLP_LOGS_HEADERS": "Authorization=Bearer%20dummytoken+a==, x-team = blue",
		"OTEL_RESOURCE_ATTRIBUTES":        "deployment.environment.name=test",
	})
	read, reach := finding("/key\xff"), finding("example.test:443")
	read.Finding.Outcome, reach.Finding.Rule = event.OK, compliance.Network
	gap := compliance.Notice{Type: compliance.NoticeGap, Gap: &compliance.Gap{Kind: event.GapLostEvents, Reason: "lost"}}
	for _, n := range []compliance.Notice{read, reach, gap} {
		u.Send(n, nil)
	}
	u.Close()

	var all []*logs.ResourceLogs
	for _, r := range s.got() {
		var request otlp.ExportLogsServiceRequest
		if err := protobuf.Unmarshal(r.body, &request); err != nil {
			t.Fatal(err)
		}
		all = append(all, request.ResourceLogs...)
		got := []string{r.URL.Path, r.Header.Get("Content-Type"), r.Header.Get("Authorization"), r.Header.Get("X-Team"), r.Header.Get("General")}
		if diff := cmp.Diff([]string{"/base/v1/logs", "application/x-protobuf", "Bearer dummytoken+a==", "blue", ""}, got); diff != "" {
			t.Error(diff)
		}
	}
	if len(all) != 3 {
		t.Fatalf("%d records; said %s", len(all), u.said)
	}
	record := func(i int) *logs.LogRecord { return all[i].ScopeLogs[0].LogRecords[0] }
	first := record(0)
	got := []any{
		values(all[0].Resource.Attributes), all[0].ScopeLogs[0].Scope.Name, values(first.Attributes),
		first.Body.GetStringValue(), first.EventName, first.TimeUnixNano, first.ObservedTimeUnixNano > first.TimeUnixNano,
		first.SeverityNumber, first.SeverityText,
		values(record(1).Attributes)["server.address"], values(record(1).Attributes)["server.port"],
		record(2).SeverityNumber, values(record(2).Attributes)["acrec.gap.kind"],
	}
	want := []any{
		map[string]any{"service.name": "acrec", "service.version": "1.2.3", "host.name": "web-1", "deployment.environment.name": "test"}, "acrec",
		map[string]any{
			"log.record.uid": uid(&read), "security_rule.name": "file-read", "file.path": "/key\uFFFD",
			"process.pid": 7, "process.executable.path": "/usr/bin/cat", "process.executable.name": "cat", "process.command_args": []string{"cat", "/key\uFFFD"},
			"acrec.type": "finding", "acrec.run": "run-1", "acrec.case": "make", "acrec.finding.id": "f00d", "acrec.target": "/key\uFFFD", "acrec.outcome": "ok",
		},
		`finding f00d (file-read): cat read /key\xff`, "acrec.finding", uint64(1e18), true,
		logs.SeverityNumber_SEVERITY_NUMBER_ERROR, "ERROR",
		"example.test", 443,
		logs.SeverityNumber_SEVERITY_NUMBER_WARN, "lost-events",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestACollectorsAnswers(t *testing.T) {
	t.Parallel()
	partial := func(rejected int64, message string) protobuf.Message {
		return &otlp.ExportLogsServiceResponse{PartialSuccess: &otlp.ExportLogsPartialSuccess{RejectedLogRecords: rejected, ErrorMessage: message}}
	}
	for _, c := range []struct {
		code      int
		body      protobuf.Message
		delivered bool
		said      string
	}{
		{200, &otlp.ExportLogsServiceResponse{}, true, ""},
		{200, partial(0, "use gzip"), true, "says: use gzip"},
		{200, partial(1, "too old"), false, "it rejected 1 of 1 (too old)"},
		{401, &rpc.Status{Code: 16, Message: "unknown key dummytoken"}, false, "401 Unauthorized (unknown key [masked])"},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			status(c.code, "Content-Type", protobufType)(w, r)
			data, _ := protobuf.Marshal(c.body)
			_, _ = w.Write(data)
		})
		u := open(t, Options{Collectors: []string{s.URL + logsPath}}, map[string]string{"OTEL_EXPORTER_OTLP_HEADERS": "api-key=dummytoken"})
		delivered := u.deliver(finding("/a"))
		u.Close()
		if delivered != c.delivered || !strings.Contains(u.said, c.said) || (c.said == "") != (u.said == "") {
			t.Errorf("%v: delivered %v, and said %q", c.body, delivered, u.said)
		}
		if got := s.got(); len(got) != 1 || got[0].URL.Path != logsPath {
			t.Errorf("%v: got %v", c.body, got)
		}
	}
}

func TestBadHeadersAreRefusedWithoutBeingShown(t *testing.T) {
	for _, headers := range []string{"dummytoken", "a=dummytoken%", "a b=dummytoken", "a=dummytoken%0Ab"} {
		_, err := Open(Options{Collectors: []string{"http://127.0.0.1"}, Getenv: func(string) string { return headers }})
		if err == nil || !strings.Contains(err.Error(), "HEADERS") || strings.Contains(err.Error(), "dummytoken") {
			t.Errorf("%q: %v", headers, err)
		}
	}
}
