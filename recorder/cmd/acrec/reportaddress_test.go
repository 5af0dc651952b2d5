package main_test

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/acrec/acrec/fixtures/browser"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const reportSelected = `#events [aria-selected="true"]`

// recordClaimsForReport records a script with true, false and ambiguous claims, which reads a key and then becomes gcc.
func recordClaimsForReport(t *testing.T) *rig.User {
	u := rig.New(t)
	u.Sh("mkdir ~/.ssh; echo dummy > ~/.ssh/id_ed25519; cp /bin/true gcc; cp /bin/true ~/tool; echo > shared").Exits(0)
	u.Write("acrec.policy.yaml", "version: 1\nextends: builtin\nexec: {deny: ['~/tool']}\n")
	u.Write("job.sh", `log() { echo '{"id":"'$1'","actor":"'$2'","action":"'$3'","target":"'$4'","outcome":"ok"}' >> audit.jsonl; }
log call_true ann write $PWD/notes; : > notes
log call_false ann write $PWD/never
log call_twin1 ann read $PWD/shared; log call_twin2 bob read $PWD/shared; : < shared; : < shared
: > ~/planted
~/tool
read key < ~/.ssh/id_ed25519
exec ./gcc -c a.c
`)
	u.Acrec("record", "--audit-log", "jsonl:audit.jsonl", "--", "sh", "job.sh").Exits(0)
	return u
}

// reportOfTwoRuns returns the address of a page whose first run is that script's.
func reportOfTwoRuns(t *testing.T) (*rig.User, string) {
	u := recordClaimsForReport(t)
	u.Sh("acrec record --case other -- cat shared; acrec report -o report.html").Exits(0)
	return u, "file://" + u.Path("report.html")
}

func (p reportTab) open(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

// holds waits for an expression to be true.
func (p reportTab) holds(expression string) {
	p.t.Helper()
	rig.Await(p.t, expression, func() bool { return reportValue[bool](p, "Boolean("+expression+")") })
}

// set changes a control as a user would.
func (p reportTab) set(id, value string) {
	p.t.Helper()
	reportValue[bool](p, fmt.Sprintf(`(e => (e.value = %q, e.dispatchEvent(new Event(e.id == "search" ? "input" : "change"))))(byId(%q))`, value, id))
}

// reportOnScreen is true if the first match of a selector is what a click on it would hit.
func reportOnScreen(selector string) string {
	return fmt.Sprintf(`(e => e?.contains(document.elementFromPoint(e.getBoundingClientRect().x + 20, e.getBoundingClientRect().y + 8)))(document.querySelector(%q))`, selector)
}

func TestReportFindsAndRemembers(t *testing.T) {
	tab := newReportTab(t)
	u, address := reportOfTwoRuns(t)
	run := func(name string, check func(reportTab)) {
		t.Run(name, func(t *testing.T) {
			p := reportTab{t, tab.ctx}
			p.open(address)
			check(p)
		})
	}
	run("an exec does not take the blame", func(p reportTab) {
		p.shows("#tree", "sh → ", "gcc -c a.c")
		if blamed := p.text(":is(#tree, #lanes) span.finding"); !strings.Contains(blamed, "sh") || strings.Contains(blamed, "gcc") {
			p.t.Errorf("the page blames %q", blamed)
		}
	})
	run("calls", func(p reportTab) {
		p.shows("#calls .call:has(.mark.fail)", "unobserved", "call_false")
		p.shows("#calls .call:has(.mark.inconclusive)", "ambiguous", "call_twin1")
		p.shows("#calls .call:has(.mark.pass)", "confirmed", "call_true")
		p.tabTo("#calls")
		p.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.Enter))
		p.shows("#scope", "call_true")
		p.shows("#events", "./notes", "confirmed")
	})
	run("filters", func(p reportTab) {
		for kind, forbidden := range map[string]string{"read": "id_ed25519", "change": "~/planted", "process": "~/tool"} {
			p.set("class", kind)
			p.shows("#events .finding.event", forbidden)
		}
		p.set("class", "")
		number := func() string { return p.text("#events .row > :first-child") }
		p.set("search", "id_ed25519")
		for words, want := range map[string]string{
			u.Home + "/.ssh/id": "id_ed25519", u.Path("shared"): "./shared", number(): "id_ed25519", "#" + number(): "id_ed25519",
			"call_twin2 -claim": "./shared", "file-write": "~/planted", "ld.so.cache": "/etc/ld.so.cache",
			"gcc -c a.c": "gcc -c a.c",
		} {
			p.set("search", words)
			p.shows("#events", want)
		}
		p.set("search", "no-such-thing")
		p.shows("#nothing", "No event matches.")
		p.holds(`!byId("nothing").textContent.includes("sample")`)
	})
	run("an empty result says that it searched a sample", func(p reportTab) {
		u.Sh(`acrec record --case large -- sh -c 'for i in $(seq 41000); do : < shared; done'; acrec report --case large -o large.html`).Exits(0)
		p.open("file://" + u.Path("large.html") + "#run=0&q=no-such-thing")
		p.shows("#nothing", "No event matches.", "This searched a sample", "acrec search")
	})
	run("reload and Back", func(p reportTab) {
		p.click("#theme")
		p.set("class", "read")
		p.set("search", "shared")
		p.click("#events .row:nth-child(2)")
		detail := p.text("#detail")
		restored := func() {
			p.shows("#detail", detail)
			p.holds(`[byId("scene").value, byId("class").value, byId("search").value, document.documentElement.dataset.theme] == "0,read,shared,dark"`)
		}
		p.set("scene", "1")
		p.shows("#tree", "cat shared")
		p.do(chromedp.Reload())
		p.shows("#tree", "cat shared")
		p.holds("setTimeout(() => history.back())")
		restored()
		p.open(reportValue[string](p, "location.href"))
		restored()
	})
	run("links in a narrow window", func(p reportTab) {
		if _, err := chromedp.Call(p.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 390, Height: 700, DeviceScaleFactor: 1}); err != nil {
			p.t.Fatal(err)
		}
		p.open(address + "#finding-2")
		p.holds(reportOnScreen("#finding-2 details[open] dd"))
		p.click("#finding-2 .jump")
		p.holds(reportOnScreen(reportSelected))
		p.open(reportValue[string](p, "location.href"))
		p.holds(reportOnScreen(reportSelected) + " && " + reportOnScreen("#detail dd"))
		p.holds("document.documentElement.scrollWidth <= 390")
	})
	run("a hostile fragment stays text", func(p reportTab) {
		markup := url.QueryEscape(reportMarkup)
		p.open(address + "#" + markup + strings.ReplaceAll("&run=X&event=X&only=X&kind=X&theme=X&q=X&__proto__=X&%zz", "X", markup))
		p.shows("#detail", reportMarkup)
		p.holds(fmt.Sprintf(`byId("search").value == %q && !document.querySelector("img, [data-theme]")`, reportMarkup))
		p.open(address + "#run=1e9&only=tree-99999&event=-1")
		p.shows("#events", "job.sh")
	})
}

func TestReportInFirefox(t *testing.T) {
	need.Program(t, "socat")
	if exec.Command("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		need.Missing(t, "user namespaces")
	}
	firefox, stop, err := browser.StartFirefox(need.Program(t, "firefox-esr"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	do := func(command string, parameters map[string]any, value any) {
		t.Helper()
		if err := firefox.Do("WebDriver:"+command, parameters, value); err != nil {
			t.Fatal(err)
		}
	}
	holds := func(expression string) {
		t.Helper()
		rig.Await(t, expression, func() (ok bool) {
			do("ExecuteScript", map[string]any{"script": "return Boolean(" + expression + ")", "args": []any{}}, &ok)
			return ok
		})
	}
	shows := func(selector, text string) {
		t.Helper()
		holds(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
	}
	_, address := reportOfTwoRuns(t)
	do("Navigate", map[string]any{"url": address + "#run=0&kind=read&q=id_ed25519&theme=dark"}, nil)
	shows("#count", "1 event")
	shows("#calls", "unobserved")
	holds(`getComputedStyle(document.body).backgroundColor == "rgb(21, 23, 26)"`)
	holds(`!document.querySelector("#finding-1 .jump").click()`)
	shows("#scope", "this finding")
	holds(reportOnScreen(reportSelected))
	do("Back", map[string]any{}, nil)
	shows("#events", "id_ed25519")
	holds(`document.getElementById("search").value == "id_ed25519"`)
}
