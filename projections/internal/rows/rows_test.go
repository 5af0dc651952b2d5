package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
)

var everyType = []Column{{"text", Text}, {"json", JSON}, {"integer", Integer}, {"time", Time}, {"boolean", Boolean}, {"list", List}, {"never", List}}

// writeRandomRows returns the rows as DuckDB should print them. Stretches of nulls, of repeats
// and of varied values take turns, as each has an encoding of its own.
func writeRandomRows(table Writer, n int) (want []string, err error) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	var nulls, variety int
	for i := range n {
		if i%500 == 0 {
			nulls, variety = random.IntN(4), 1<<random.IntN(20)
		}
		cells := []string{"-", "-", "-", "-", "-", "-", "-"}
		for column := range len(cells) - 1 {
			if random.IntN(3) < nulls {
				continue
			}
			cell, number := table.Cell(column), random.IntN(variety)
			switch cells[column] = strconv.Itoa(number); everyType[column].Type {
			case Text, JSON:
				cell.SetText(cells[column])
			case Integer:
				cell.SetInteger(int64(-number))
			case Time:
				cell.SetInteger(int64(number)*1000 + 999)
			case Boolean:
				cell.SetBoolean(number%2 == 1)
				cells[column] = strconv.FormatBool(number%2 == 1)
			case List:
				items := []string{cells[column], "b", "c"}[:number%4]
				cell.SetList(items)
				cells[column] = "[" + strings.Join(items, ", ") + "]"
			}
		}
		want = append(want, strings.Join(cells, "|"))
		if err := table.EndRow(); err != nil {
			return nil, err
		}
	}
	return want, table.Close()
}

func TestDuckDBReadsEveryValueOfAParquetFile(t *testing.T) {
	duckdb := need.Program(t, "duckdb")
	for _, n := range []int{0, 1, 9, groupRows, groupRows + 1003} {
		var file bytes.Buffer
		want, err := writeRandomRows(NewParquet(&file, everyType), n)
		path := filepath.Join(t.TempDir(), "t.parquet")
		if err := errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		// A reader answers the second query from the statistics, where they let it.
		queries := fmt.Sprintf(`SELECT text, json, -integer, epoch_us(time), boolean, list, never FROM '%[1]s';
SELECT count(*) FROM '%[1]s' WHERE integer = 0 AND text IS NULL`, path)
		out, err := exec.Command(duckdb, "-no-init", "-list", "-noheader", "-nullvalue", "-", "-c", queries).CombinedOutput()
		got := strings.Split(strings.TrimSpace(string(out)), "\n")
		if err != nil || len(got) != n+1 {
			t.Fatalf("%d rows: got %d lines, %v: %.300s", n, len(got), err, out)
		}
		matching := 0
		for i, row := range want {
			if got[i] != row {
				t.Fatalf("row %d of %d is %s, want %s", i, n, got[i], row)
			}
			if cells := strings.Split(row, "|"); cells[0] == "-" && cells[2] == "0" {
				matching++
			}
		}
		if got[n] != strconv.Itoa(matching) {
			t.Errorf("%d rows: a filter found %s, want %d", n, got[n], matching)
		}
	}
}

func TestLongTextEndsARowGroupEarly(t *testing.T) {
	var file bytes.Buffer
	table := NewParquet(&file, everyType)
	for i := range 17 {
		table.Cell(0).SetText(strings.Repeat(string(rune('a'+i)), groupBytes/16))
		if err := table.EndRow(); err != nil {
			t.Fatal(err)
		}
	}
	if file.Len() <= len(parquetMagic) {
		t.Error("all the text is still held in memory")
	}
}

// A disk takes so many bytes.
type disk int

func (d *disk) Write(data []byte) (int, error) {
	if *d -= disk(len(data)); *d < 0 {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestAFailedWriteIsReported(t *testing.T) {
	for _, newWriter := range []func(io.Writer, []Column) Writer{NewCSV, NewParquet} {
		var whole bytes.Buffer
		if _, err := writeRandomRows(newWriter(&whole, everyType), 1000); err != nil {
			t.Fatal(err)
		}
		for _, room := range []disk{0, disk(whole.Len() / 2), disk(whole.Len() - 1)} {
			if _, err := writeRandomRows(newWriter(&room, everyType), 1000); !errors.Is(err, io.ErrShortWrite) {
				t.Errorf("got %v", err)
			}
		}
	}
}
