package main_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/acrec/acrec/fixtures/browser"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// reportMarkup tries to leave an attribute, a script, a comment and the title. It has no slash, so it can name a file.
const reportMarkup = `"'><img src=x onerror=alert(1)><!--<script>alert(2)`

// A reportTab is a browser's tab with a report in it.
type reportTab struct {
	t   *testing.T
	ctx context.Context
}

func newReportTab(t *testing.T) reportTab {
	ctx, stop, err := browser.Start(need.Program(t, "chromium"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return reportTab{t, ctx}
}

func (p reportTab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func reportValue[T any](p reportTab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p reportTab) text(selector string) string {
	p.t.Helper()
	return reportValue[string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("\n")`, selector))
}

// shows waits for visible elements to hold each text.
func (p reportTab) shows(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		rig.Await(p.t, fmt.Sprintf("%s to show %q; it shows %q", selector, text, p.text(selector)), func() bool { return strings.Contains(p.text(selector), text) })
	}
}

func (p reportTab) click(selector string) {
	p.t.Helper()
	box := reportValue[struct{ X, Y float64 }](p, fmt.Sprintf(
		`(e => (e.scrollIntoView({block: "nearest"}), e.getClientRects()[0].toJSON()))(document.querySelector(%q))`, selector))
	p.do(chromedp.MouseClickXY(box.X+5, box.Y+5))
}

// tabTo presses Tab until an element has the focus.
func (p reportTab) tabTo(selector string) {
	p.t.Helper()
	for range 60 {
		if reportValue[bool](p, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			return
		}
		p.do(chromedp.KeyEvent(kb.Tab))
	}
	p.t.Fatalf("Tab never reaches %s", selector)
}

// recordForReport records a script that logs a write outside the workspace, does it, and does another.
func recordForReport(t *testing.T) *rig.User {
	u := rig.New(t)
	u.Write("name", reportMarkup)
	u.Write("job.sh", `name=$(cat name)
cp /bin/true "./$name" && "./$name" '</script></title><script>alert(3)</script>'
echo '{"actor":"<b>eve</b>","action":"write","target":"'$HOME'/first","outcome":"ok"}' >> audit.jsonl
touch ~/first
touch ~/"$name$(printf '\377\033')"
`)
	u.Acrec("record", "--case", "</title></script>"+reportMarkup, "--label", "k="+reportMarkup, "--audit-log", "jsonl:audit.jsonl", "--", "sh", "job.sh").Exits(0)
	u.Acrec("report", "--output", "report.html").Exits(0).Says("FAIL")
	return u
}

func TestReportInABrowser(t *testing.T) {
	tab := newReportTab(t)
	address := "file://" + recordForReport(t).Path("report.html")
	for _, c := range []struct {
		name  string
		check func(reportTab)
	}{
		{"recorded markup stays text", reportKeepsText}, {"keyboard", reportByKeyboard}, {"mouse", reportByMouse},
		{"themes", reportThemes}, {"scripts blocked", reportWithoutScripts},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := reportTab{t, tab.ctx}
			console := chromedp.Console(p.ctx)
			p.open(address)
			c.check(p)
			reportValue[bool](p, `console.log("done"), true`)
			for message, err := range console {
				if err != nil || message.Text == "done" {
					break
				}
				t.Errorf("the console says: %s", message)
			}
		})
	}
	t.Run("the page can run nothing else", func(t *testing.T) {
		p := reportTab{t, tab.ctx}
		p.open(address)
		if got := reportValue[string](p, `try { document.body.innerHTML = "<b>"; "allowed" } catch (e) { e.name }`); got != "TypeError" {
			t.Errorf("setting markup: %s", got)
		}
	})
}

func reportKeepsText(p reportTab) {
	p.shows("h1", "</title></script>"+reportMarkup)
	p.shows("#findings", reportMarkup+`\xff\x1b`)
	p.shows("#tree", "<script>alert(3)</script>")
	p.shows("#lanes", reportMarkup, "app's claims")
	p.shows("#detail", "<b>eve</b>")
	if n := reportValue[int](p, `document.querySelectorAll("img, b, [onerror], script").length`); n != 2 {
		p.t.Errorf("the page has %d scripts and injected elements, and should have its own 2 scripts", n)
	}
}

func reportByKeyboard(p reportTab) {
	p.tabTo("#finding-1 .jump")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.shows("#scope", "this finding")
	p.shows(reportSelected, "onerror", "finding")
	p.shows(`#tree [aria-selected="true"]`, "touch", "onerror")
	p.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent("nn"))
	p.shows(reportSelected, "~/first")

	// chromedp types a key's character even if the page has taken the key.
	p.do(chromedp.KeyEvent("/"+kb.Backspace+"EXEC -touch cat"), chromedp.KeyEvent(kb.Enter))
	p.shows("#count", "1 event")
	p.shows("#detail", "cat name")

	p.tabTo("#lanes")
	p.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.ArrowRight))
	p.shows("#detail", "<b>eve</b>", "confirmed")
	whole := p.text("#axis")
	if p.do(chromedp.KeyEvent("+++")); p.text("#axis") == whole {
		p.t.Error("+ does not zoom")
	}
	p.do(chromedp.KeyEvent("0"))
	p.shows("#axis", whole)

	p.tabTo("#tree")
	if p.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.ArrowLeft)); strings.Contains(p.text("#tree"), "touch") {
		p.t.Error("a folded process shows its children")
	}
	p.do(chromedp.KeyEvent(kb.ArrowRight), chromedp.KeyEvent(kb.End), chromedp.KeyEvent(kb.Enter))
	if p.shows("#scope", "touch"); strings.Contains(p.text("#events"), "~/first") {
		p.t.Error("the list holds another process's events")
	}
}

func reportByMouse(p reportTab) {
	box := reportValue[struct{ X, Y, Width float64 }](p, `byId("explorer").scrollIntoView(), byId("lanes").scrollTop = 0, byId("axis").getBoundingClientRect().toJSON()`)
	const claimsLane = 56 // pixels below the top of the axis
	x, y, whole := box.X+box.Width/2, box.Y+claimsLane, p.text("#axis")
	p.do(chromedp.MouseClickXY(x, y))
	p.shows("#detail", "Kernel's answer")
	p.click("#detail button")
	p.shows("#events", "<b>eve</b>", "create")
	p.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft), chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x+80, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x+80, y, chromedp.ButtonLeft))
	if p.text("#axis") == whole {
		p.t.Error("dragging does not zoom")
	}
}

func reportThemes(p reportTab) {
	paper := func(scheme string) string {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			p.t.Fatal(err)
		}
		return reportValue[string](p, "getComputedStyle(document.body).backgroundColor")
	}
	dark, light := paper("dark"), paper("light")
	if p.click("#theme"); dark == light || paper("light") != dark {
		p.t.Errorf("light is %s, dark is %s, and the button gives %s", light, dark, paper("light"))
	}
}

func reportWithoutScripts(p reportTab) {
	block := func(blocked bool) {
		if _, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: blocked}); err != nil {
			p.t.Fatal(err)
		}
	}
	block(true)
	p.do(chromedp.Reload())
	block(false) // the page's own script has missed its turn
	p.shows("#answer", "fail", "2 findings", "whole and trusted", "ed25519:")
	p.shows("#findings :is(summary, dd)", "~/first", "files.write.allow", "sh job.sh")
	p.shows("#needs-script", "need scripts")
}

func TestReportCommand(t *testing.T) {
	u := rig.New(t)
	answer := func(want string, args ...string) string {
		t.Helper()
		page := u.Acrec(append([]string{"report", "--output", "-"}, args...)...).Exits(0).Stdout
		if !strings.Contains(page, `<span id="status">`+want+"<") {
			t.Errorf("with %q, the answer is not %s", args, want)
		}
		return page
	}
	answer("inconclusive")
	u.Write("a.case.yaml", "version: 1\nname: quiet\nrun: 'true'\nfixes: [BUG-1]\nexpect: [{exit: 0}]\n")
	u.Acrec("test", "a.case.yaml").Exits(0)
	if page := answer("pass"); page != answer("pass") || !strings.Contains(page, `id="verdicts"`) {
		t.Error("the page differs from one time to the next, or lacks the verdicts")
	}
	answer("inconclusive", "--require", "os=linux")
	answer("fail", "--policy", u.Write("none.yaml", "version: 1\nexec: {deny: ['**']}\n"))
	u.Acrec("report").Exits(2).Says("--output")
	u.Acrec("report", "-o", "x.json").Exits(2).Says("not json")
	u.Sh("test -e x.json").Exits(1)
	u.Acrec("report", "--output", "missing/report.html").Exits(2).Says("cannot write")
	u.Acrec("report", "--output", "-", "--fixes", "missing.yaml").Exits(2).Says("missing.yaml")

	fixes := u.Write("acrec.fixes.yaml", "version: 1\nfixes: [{id: BUG-1, title: A bug}]\n")
	if !strings.Contains(answer("inconclusive"), "unproven") {
		t.Error("the page lacks the fix")
	}
	whole, err := os.ReadFile(u.Runs()[0].File)
	if err != nil || os.Remove(fixes) != nil {
		t.Fatal("cannot read the run or remove the fixes", err)
	}
	for _, length := range []int{len(whole) - 1, len(whole) / 2, 20} {
		answer("inconclusive", u.Write("cut.acrec", string(whole[:length])))
	}
	u.Env = append(u.Env, "XDG_CONFIG_HOME="+u.Path("another-key"))
	if !strings.Contains(answer("inconclusive"), "untrusted signer") {
		t.Error("the page does not say that the signer is unknown")
	}
	answer("pass", "--trust", "any")
}
