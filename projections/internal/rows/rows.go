// Package rows writes a stream of typed rows as CSV or Parquet, in bounded memory.
// It takes text as it was recorded, and does its own escaping.
package rows

// A Type is what a column holds.
type Type int

// The types, each with the method of Cell that sets it.
const (
	Text    Type = iota // SetText
	JSON                // SetText, with text that is encoded already
	Integer             // SetInteger
	Time                // SetInteger, with nanoseconds since the Unix epoch
	Boolean             // SetBoolean
	List                // SetList
)

// A Column has a value of its type in each row, or none.
type Column struct {
	Name string
	Type Type
}

// A Cell is one column of the row that is being written. It is set at most once a row, and is otherwise null.
type Cell interface {
	SetText(string)
	SetInteger(int64)
	SetBoolean(bool)
	SetList([]string)
}

// A Writer writes one table.
type Writer interface {
	// Cell returns the cell of the column at that index. It serves for every row.
	Cell(column int) Cell
	EndRow() error
	// Close ends the table. It does not close the file.
	Close() error
}
