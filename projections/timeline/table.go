package timeline

import (
	"io"
	"reflect"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/rows"
)

// WriteCSV writes a row for each step. The columns are the fields of a Record, and case_name.
func WriteCSV(w io.Writer, steps Steps) error { return writeTable(w, steps, rows.NewCSV) }

// WriteParquet writes the same rows as WriteCSV.
func WriteParquet(w io.Writer, steps Steps) error { return writeTable(w, steps, rows.NewParquet) }

// InTurn is Select for one run after another. Unlike a Merge, it holds only one open however many overlap in time.
func (f *Filter) InTurn(runs []event.Run) Steps {
	return func(yield func(*event.Run, *model.Step) bool) {
		for i := range runs {
			for run, s := range f.Select(Merge(runs[i : i+1])) {
				if !yield(run, s) {
					return
				}
			}
			clear(f.globs)
		}
	}
}

// A row is a Record with the name of its run's case. In JSON, "case" is an event's detail.
type row struct {
	Record
	caseName string
}

// A column leaves its cell null where JSON leaves the field out.
type column struct {
	rows.Column
	set func(rows.Cell, *row)
}

func writeTable(w io.Writer, steps Steps, newWriter func(io.Writer, []rows.Column) rows.Writer) error {
	plain := plainColumns()
	columns := append(plain, detailColumns()...)
	header, cells := make([]rows.Column, len(columns)), make([]rows.Cell, len(columns))
	for i, c := range columns {
		header[i] = c.Column
	}
	table := newWriter(w, header)
	for i := range cells {
		cells[i] = table.Cell(i)
	}
	var r row
	for run, s := range steps {
		r.Record, r.caseName = NewRecord(run, s), run.Start.Case
		used := columns
		if r.Detail == (event.Detail{}) {
			used = plain
		}
		for i := range used {
			used[i].set(cells[i], &r)
		}
		if err := table.EndRow(); err != nil {
			return err
		}
	}
	return table.Close()
}

func plainColumns() []column {
	return []column{
		textColumn("run", func(r *row) string { return r.Run }),
		textColumn("case_name", func(r *row) string { return r.caseName }),
		textColumn("host", func(r *row) string { return r.Host }),
		textColumn("user", func(r *row) string { return r.User }),
		integerColumn("seq", rows.Integer, func(r *row) int64 { return int64(r.Seq) }),
		integerColumn("time", rows.Time, func(r *row) int64 { return int64(r.Time) }),
		textColumn("source", func(r *row) string { return r.Source.String() }),
		textColumn("kind", func(r *row) string { return r.Kind.String() }),
		integerColumn("pid", rows.Integer, func(r *row) int64 { return int64(r.PID) }),
		integerColumn("parent", rows.Integer, func(r *row) int64 { return int64(r.Parent) }),
		textColumn("program", func(r *row) string { return r.Program }),
		textColumn("role", func(r *row) string { return string(r.Role) }),
		textColumn("role_name", func(r *row) string { return r.RoleName }),
		textColumn("op", func(r *row) string { return r.Op.String() }),
		listColumn("access", accessOf),
		textColumn("path", func(r *row) string { return r.Path }),
		textColumn("given", func(r *row) string { return r.Given }),
		textColumn("to", func(r *row) string { return r.To }),
		textColumn("to_given", func(r *row) string { return r.ToGiven }),
		booleanColumn("private", func(r *row) (value, present bool) { return r.Private != nil && *r.Private, r.Private != nil }),
		listColumn("flags", func(r *row) ([]string, bool) { return r.Flags, len(r.Flags) > 0 }),
		booleanColumn("cut", func(r *row) (value, present bool) { return r.Cut, r.Cut }),
		textColumn("outcome", func(r *row) string { return r.Outcome.String() }),
		textColumn("errno", errnoOf),
		listColumn("argv", func(r *row) ([]string, bool) { return r.Argv, len(r.Argv) > 0 }),
		textColumn("address", func(r *row) string { return r.Address }),
		textColumn("name", func(r *row) string { return r.Name }),
	}
}

var accessNames = [...][]string{{}, {"read"}, {"write"}, {"read", "write"}}

func accessOf(r *row) (names []string, present bool) {
	if r.Access == nil {
		return nil, false
	}
	return accessNames[*r.Access&(event.Read|event.Write)], true
}

func errnoOf(r *row) string {
	if r.Errno == 0 {
		return ""
	}
	return r.Errno.String()
}

// detailColumns has a column of JSON for each kind of detail.
func detailColumns() (columns []column) {
	for field := range reflect.TypeFor[event.Detail]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" {
			continue
		}
		columns = append(columns, column{rows.Column{Name: name, Type: rows.JSON}, func(cell rows.Cell, r *row) {
			if detail := reflect.ValueOf(&r.Detail).Elem().FieldByIndex(field.Index); !detail.IsZero() {
				cell.SetText(rows.Encode(detail.Interface()))
			}
		}})
	}
	return columns
}

func textColumn(name string, of func(*row) string) column {
	return column{rows.Column{Name: name, Type: rows.Text}, func(cell rows.Cell, r *row) {
		if text := of(r); text != "" {
			cell.SetText(text)
		}
	}}
}

func integerColumn(name string, kind rows.Type, of func(*row) int64) column {
	return column{rows.Column{Name: name, Type: kind}, func(cell rows.Cell, r *row) {
		if n := of(r); n != 0 {
			cell.SetInteger(n)
		}
	}}
}

func booleanColumn(name string, of func(*row) (value, present bool)) column {
	return column{rows.Column{Name: name, Type: rows.Boolean}, func(cell rows.Cell, r *row) {
		if value, present := of(r); present {
			cell.SetBoolean(value)
		}
	}}
}

func listColumn(name string, of func(*row) (items []string, present bool)) column {
	return column{rows.Column{Name: name, Type: rows.List}, func(cell rows.Cell, r *row) {
		if items, present := of(r); present {
			cell.SetList(items)
		}
	}}
}
