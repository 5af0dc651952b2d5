package deliver

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// These are the numbers of OTLP's fields, each named by its message and then its field.
// OTLP's generated types would register their descriptors at every start of acrec,
// so only the tests use them, to decode what is written here.
const (
	requestResourceLogs  = 1
	resourceLogsResource = 1
	resourceLogsScopes   = 2
	resourceAttributes   = 1
	scopeLogsScope       = 1
	scopeLogsRecords     = 2
	scopeName            = 1
	scopeVersion         = 2

	recordTime           = 1
	recordSeverityNumber = 2
	recordSeverityText   = 3
	recordBody           = 5
	recordAttributes     = 6
	recordObservedTime   = 11
	recordEventName      = 12

	pairKey     = 1
	pairValue   = 2
	valueString = 1
	valueInt    = 3
	valueArray  = 5
	arrayValues = 1

	responsePartialSuccess = 1
	partialRejected        = 1
	partialMessage         = 2
	statusMessage          = 2
)

// A proto is an encoded protobuf message. Its methods append a field.
type proto []byte

func (p proto) bytes(field protowire.Number, value []byte) proto {
	return protowire.AppendBytes(protowire.AppendTag(p, field, protowire.BytesType), value)
}

// text mends bytes that are not UTF-8, for which a receiver would refuse the whole batch.
func (p proto) text(field protowire.Number, value string) proto {
	return p.bytes(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (p proto) varint(field protowire.Number, value uint64) proto {
	return protowire.AppendVarint(protowire.AppendTag(p, field, protowire.VarintType), value)
}

func (p proto) fixed64(field protowire.Number, value uint64) proto {
	return protowire.AppendFixed64(protowire.AppendTag(p, field, protowire.Fixed64Type), value)
}

// attribute appends a KeyValue, unless the value is zero or empty.
func (p proto) attribute(field protowire.Number, name string, value any) proto {
	list, isList := value.([]string)
	isZero := value == "" || value == 0
	if isZero || isList && len(list) == 0 {
		return p
	}
	return p.bytes(field, proto{}.text(pairKey, name).bytes(pairValue, anyValue(value)))
}

// anyValue encodes a string, an int or a list of strings as an AnyValue.
func anyValue(value any) proto {
	switch v := value.(type) {
	case int:
		return proto{}.varint(valueInt, uint64(v))
	case []string:
		var array proto
		for _, s := range v {
			array = array.bytes(arrayValues, anyValue(s))
		}
		return proto{}.bytes(valueArray, array)
	default:
		return proto{}.text(valueString, v.(string))
	}
}

// field returns a field's bytes or its number, whichever it has. Both are zero if it is missing.
func (p proto) field(want protowire.Number) (data proto, number uint64) {
	for len(p) > 0 {
		field, kind, length := protowire.ConsumeField(p)
		if length < 0 {
			break
		}
		_, _, tagLength := protowire.ConsumeTag(p)
		switch {
		case field == want && kind == protowire.BytesType:
			data, _ = protowire.ConsumeBytes(p[tagLength:])
		case field == want && kind == protowire.VarintType:
			number, _ = protowire.ConsumeVarint(p[tagLength:])
		}
		p = p[length:]
	}
	return data, number
}
