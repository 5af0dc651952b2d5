package rows

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// parquetTypes says how each type is stored, and what it means to old readers and to new ones.
// Times are in microseconds, as Spark refuses nanoseconds.
var parquetTypes = [...]struct {
	physical  format.Type
	converted deprecated.ConvertedType
	logical   format.LogicalTypeValue
}{
	Text:    {format.ByteArray, deprecated.UTF8, &format.StringType{}},
	List:    {format.ByteArray, deprecated.UTF8, &format.StringType{}},
	JSON:    {format.ByteArray, deprecated.Json, &format.JsonType{}},
	Time:    {format.Int64, deprecated.TimestampMicros, &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}},
	Integer: {physical: format.Int64},
	Boolean: {physical: format.Boolean},
}

// schemaOf describes a column. A list takes the three levels that the format prescribes.
func schemaOf(column Column) []format.SchemaElement {
	types := parquetTypes[column.Type]
	value := format.SchemaElement{Name: column.Name, Type: thrift.New(types.physical), RepetitionType: thrift.New(format.Optional)}
	if types.logical != nil {
		value.ConvertedType, value.LogicalType.Value = thrift.New(types.converted), types.logical
	}
	if column.Type != List {
		return []format.SchemaElement{value}
	}
	path, one := pathOf(column), thrift.New[int32](1)
	value.Name, value.RepetitionType = path[2], thrift.New(format.Required)
	return []format.SchemaElement{
		{
			Name: path[0], NumChildren: one, RepetitionType: thrift.New(format.Optional),
			ConvertedType: thrift.New(deprecated.List), LogicalType: format.LogicalType{Value: &format.ListType{}},
		},
		{Name: path[1], NumChildren: one, RepetitionType: thrift.New(format.Repeated)},
		value,
	}
}

func pathOf(column Column) []string {
	if column.Type == List {
		return []string{column.Name, "list", "element"}
	}
	return []string{column.Name}
}
