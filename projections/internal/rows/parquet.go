package rows

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A row group is held in memory until it has this many rows, or this much text.
const (
	groupRows  = 1 << 17
	groupBytes = 16 << 20
)

const parquetMagic = "PAR1"

// NewParquet writes a Parquet file, compressed with zstd.
//
// It takes the format's structures and encodings from parquet-go, and lays out the file itself. That library's
// own writer links every codec and geometry types, whose initialisers would run at each start of acrec.
func NewParquet(w io.Writer, columns []Column) Writer {
	t := &parquetWriter{out: w}
	t.compressor, t.err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	t.footer = format.FileMetaData{Version: 1, CreatedBy: "acrec"}
	t.footer.Schema = append(t.footer.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(columns)))})
	for _, column := range columns {
		t.chunks = append(t.chunks, &chunk{Column: column, group: &t.group, indexOf: map[string]int32{}})
		t.footer.Schema = append(t.footer.Schema, schemaOf(column)...)
		t.footer.ColumnOrders = append(t.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	t.write([]byte(parquetMagic))
	return t
}

// A parquetWriter keeps its first error, and writes nothing after it.
type parquetWriter struct {
	out    io.Writer
	offset int64
	err    error

	group  groupSize
	chunks []*chunk
	footer format.FileMetaData

	compressor       *zstd.Encoder
	page, compressed []byte
}

// groupSize is how much the unwritten row group holds.
type groupSize struct{ rows, bytes int }

func (t *parquetWriter) Cell(column int) Cell { return t.chunks[column] }

func (t *parquetWriter) EndRow() error {
	if t.group.rows++; t.group.rows >= groupRows || t.group.bytes >= groupBytes {
		t.writeGroup()
	}
	return t.err
}

func (t *parquetWriter) Close() error {
	if t.group.rows > 0 {
		t.writeGroup()
	}
	size := t.writeThrift(&t.footer)
	t.write(binary.LittleEndian.AppendUint32(nil, uint32(size)))
	t.write([]byte(parquetMagic))
	return t.err
}

func (t *parquetWriter) writeGroup() {
	group := format.RowGroup{NumRows: int64(t.group.rows), FileOffset: t.offset, Ordinal: int16(len(t.footer.RowGroups))}
	group.Columns = make([]format.ColumnChunk, len(t.chunks))
	for i, c := range t.chunks {
		group.Columns[i].MetaData = t.writeChunk(c)
		group.TotalByteSize += group.Columns[i].MetaData.TotalUncompressedSize
		c.reset()
	}
	group.TotalCompressedSize = t.offset - group.FileOffset
	t.footer.RowGroups = append(t.footer.RowGroups, group)
	t.footer.NumRows += group.NumRows
	t.group = groupSize{}
}

// writeChunk writes one page of values, after a page with their dictionary if they are text.
func (t *parquetWriter) writeChunk(c *chunk) format.ColumnMetaData {
	c.padNulls()
	meta := format.ColumnMetaData{
		Type: parquetTypes[c.Type].physical, PathInSchema: pathOf(c.Column), Codec: format.Zstd, NumValues: int64(len(c.definitions)),
		Encoding: []format.Encoding{format.Plain, format.RLE}, Statistics: c.statistics(),
	}
	values := format.DataPageHeader{
		NumValues: int32(meta.NumValues), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: meta.Statistics,
	}
	if len(c.indexes) > 0 {
		values.Encoding, meta.Encoding, meta.DictionaryPageOffset = format.RLEDictionary, append(meta.Encoding, format.RLEDictionary), t.offset
		dictionary := format.DictionaryPageHeader{NumValues: int32(len(c.indexOf)), Encoding: format.Plain}
		t.writePage(&meta, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(dictionary)}, c.dictionary)
	}
	meta.DataPageOffset = t.offset
	if t.err == nil {
		t.page, t.err = c.appendPage(t.page[:0])
	}
	t.writePage(&meta, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(values)}, t.page)
	return meta
}

func (t *parquetWriter) writePage(meta *format.ColumnMetaData, header format.PageHeader, page []byte) {
	if t.err != nil {
		return
	}
	t.compressed = t.compressor.EncodeAll(page, t.compressed[:0])
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(page)), int32(len(t.compressed))
	headerSize := t.writeThrift(&header)
	t.write(t.compressed)
	meta.TotalUncompressedSize += int64(headerSize + len(page))
	meta.TotalCompressedSize += int64(headerSize + len(t.compressed))
}

func (t *parquetWriter) writeThrift(v any) (size int) {
	var encoded []byte
	if t.err == nil {
		encoded, t.err = thrift.Marshal(new(thrift.CompactProtocol), v)
	}
	t.write(encoded)
	return len(encoded)
}

func (t *parquetWriter) write(data []byte) {
	if t.err == nil {
		_, t.err = t.out.Write(data)
		t.offset += int64(len(data))
	}
}
