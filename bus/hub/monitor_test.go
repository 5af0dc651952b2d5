package hub

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/acrec/acrec/bus/hub/internal/ledger"
)

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	var url atomic.Value
	address, js := ordinaryNATS(t, 1)
	h := newHub(t, ServeOptions{NATS: ExternalNATS{URL: address}, Metrics: "127.0.0.1:0", Log: func(format string, args ...any) {
		if _, found, ok := strings.Cut(fmt.Sprintf(format, args...), "/metrics are at "); ok {
			url.Store(found)
		}
	}})
	get := func(path string) *http.Response {
		response, err := http.Get(url.Load().(string) + path)
		check(t, err)
		t.Cleanup(func() { response.Body.Close() })
		return response
	}
	a := h.enroll("a.example.com")
	h.retain(func(r *Retention) { r.Quota = 250 << 10 })
	a.flood("x", "quota")

	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(get("/metrics").Body)
	check(t, err)
	for name, want := range map[string]float64{"healthy": 1, "runs": 2, "quota_bytes": 250 << 10, "no_room_total": 1, "lost_entries": 0} {
		samples := families["acrec_hub_"+name].GetMetric()
		if len(samples) != 1 || samples[0].GetGauge().GetValue()+samples[0].GetCounter().GetValue() != want {
			t.Errorf("%s is %v, want %v", name, samples, want)
		}
	}
	if got := families["acrec_hub_runs"].GetMetric()[0].GetLabel()[0].GetValue(); got != a.name {
		t.Errorf("the label is %q", got)
	}
	if got := get("/healthz").StatusCode; got != http.StatusOK {
		t.Errorf("a healthy hub answers %d", got)
	}
	check(t, js.DeleteStream(t.Context(), ledger.CatalogStream))
	if got := get("/healthz").StatusCode; got != http.StatusServiceUnavailable {
		t.Errorf("a hub with no storage answers %d", got)
	}
}
