package main_test

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

func duckDB(t *testing.T, u *rig.User, args ...string) string {
	t.Helper()
	return u.Run(u.Command(need.Program(t, "duckdb"), append([]string{"-no-init"}, args...)...)).Exits(0).Stdout
}

// objectsByLine decodes a JSON object from each line, without its nulls, and with its time cut to a microsecond.
func objectsByLine(t *testing.T, text string) (objects []map[string]any) {
	t.Helper()
	for line := range strings.Lines(text) {
		var object map[string]any
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
		at, err := time.Parse(time.RFC3339Nano, object["time"].(string))
		if err != nil {
			t.Fatal(err)
		}
		object["time"] = at.UnixMicro()
		objects = append(objects, object)
	}
	return objects
}

func TestTablesHoldWhatJSONDoes(t *testing.T) {
	need.Program(t, "duckdb")
	u := rig.New(t)
	// CSV writes these as the values, and all else as JSON does.
	inCSV := map[string]string{u.Path("a\nb\x1b\u202e"): u.Path(`a\nb\x1b\u202e`), "=cmd": "'=cmd", "@second": "'@second"}
	u.Write("job", "mkdir ~/.aws; echo x >~/.aws/credentials; cat ~/.aws/credentials nowhere\n"+
		"touch 'a\nb\x1b\u202e' 'q\"u,o' 'é\xff' 'c\\xff'; mv 'q\"u,o' moved; cp /bin/ls =cmd; ./=cmd '' 'x\ny' '\xfe'\n"+
		"bash -c ': </dev/tcp/127.0.0.1/1'; true\n")
	u.Acrec("record", "--case", "first", "--", "sh", "job").Exits(0)
	u.Acrec("record", "--case", "@second", "--audit-log", "jsonl:absent.log", "--", "true").Exits(0)
	want := objectsByLine(t, u.Acrec("replay", "--all", "--format", "json").Exits(0).Stdout)
	caseOf := map[any]string{}
	for _, run := range u.Runs() {
		caseOf[run.ID] = run.Case
	}
	for _, object := range want {
		if object["case_name"] = caseOf[object["run"]]; object["user"] != "nobody" && os.Geteuid() == 0 {
			t.Fatalf("no user in %v", object)
		}
	}
	read := func(file, replacements string) []map[string]any {
		u.Acrec("replay", "--all", "--output", file).Exits(0)
		const timeAsText = `strftime(make_timestamp(epoch_us(time)), '%Y-%m-%dT%H:%M:%S.%fZ') AS time`
		return objectsByLine(t, duckDB(t, u, "-list", "-noheader", "-c", "SELECT to_json(e) FROM (SELECT * REPLACE ("+timeAsText+replacements+") FROM '"+file+"') e"))
	}
	if diff := cmp.Diff(want, read("events.parquet", "")); diff != "" {
		t.Errorf("Parquet differs from JSON:\n%s", diff)
	}

	casts, escaped := map[string]bool{}, map[string]bool{}
	for _, object := range want {
		for name, value := range object {
			switch value := value.(type) {
			case []any, map[string]any:
				casts[`, "`+name+`"::JSON AS "`+name+`"`] = true
			case string:
				if inCSV[value] != "" {
					object[name], escaped[value] = inCSV[value], true
				}
			}
		}
	}
	if len(escaped) != len(inCSV) {
		t.Errorf("of the awkward texts, only %v were recorded", escaped)
	}
	replacements := strings.Join(slices.Collect(maps.Keys(casts)), "") + `, "user"::VARCHAR AS "user", host::VARCHAR AS host`
	if diff := cmp.Diff(want, read("events.csv", replacements)); diff != "" {
		t.Errorf("CSV differs from JSON:\n%s", diff)
	}

	t.Run("the manual's queries", func(t *testing.T) {
		page, err := os.ReadFile(filepath.Join(need.Checkout(), "docs/reference/tables.md"))
		queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
		answers := []string{`\|cat\|command\|ok\|1\|`, `bash\|command\|NULL\|127.0.0.1:1\|1`, `\|@second\|.*absent.log`}
		if err != nil || len(queries) != len(answers) {
			t.Fatalf("%d queries, %v", len(queries), err)
		}
		for i, query := range queries {
			if got := duckDB(t, u, "-list", "-c", query[1]); !regexp.MustCompile(answers[i]).MatchString(got) {
				t.Errorf("%sgave\n%s", query[1], got)
			}
		}
	})

	t.Run("gaps stay visible", func(*testing.T) {
		u.Acrec("replay", "--all", "--kind", "exec", "--format", "csv").Exits(0).Says("the filter left out 1 gap")
		if said := u.Acrec("replay", u.Runs("--case", "first")[0].ID, "--kind", "exec", "--format", "csv").Exits(0).Stderr; strings.Contains(said, "gap") {
			t.Errorf("of a whole run, it said %q", said)
		}
		u.Sh("head -c -40 " + u.Runs("--case", "first")[0].File + " >cut.acrec; acrec replay ./cut.acrec -o cut.parquet").Exits(3).Says("damaged")
		if got := duckDB(t, u, "-list", "-c", "SELECT gap->>'kind' FROM 'cut.parquet' WHERE kind = 'gap'"); !strings.Contains(got, "damaged") {
			t.Errorf("the gaps of a damaged run: %s", got)
		}
	})
}

func TestATableIsWrittenWholeOrNotAtAll(t *testing.T) {
	u := rig.New(t)
	u.Acrec("record", "--", "ls").Exits(0)
	for _, file := range []string{"events.csv", "events.parquet"} {
		u.Write("out/"+file, "old")
		u.Sh("trap '' XFSZ; ulimit -f 1; acrec replay -o out/"+file).Exits(2).Says("cannot write out/"+file, "too large")
		if left := u.Sh("ls -A out; cat out/*; rm out/*").Stdout; left != file+"\nold" {
			t.Errorf("a failed write left %q", left)
		}
	}
	u.Acrec("replay", "--tree", "-o", "tree.csv").Exits(2).Says("--tree writes table or json")
	u.Acrec("replay", "--follow", "--format", "parquet").Exits(2).Says("--follow writes table or json")
	u.Acrec("summary", "-o", "summary.parquet").Exits(2).Says("does not write parquet")
	u.Sh("acrec replay --format parquet | tail -c 4").Says("PAR1")

	command := u.Command(rig.Acrec(t), "replay", "--format", "parquet")
	terminal, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // it ends with an error, when the command does
	if err := command.Wait(); err == nil || !strings.Contains(string(shown), "not written to a terminal") {
		t.Errorf("%v: a terminal got %q", err, shown)
	}
}
