package taskfile

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A node is a column of a Parquet file, or a part of a nested one.
type node struct {
	*parquet.Column
	children    []*node
	first, end  int // the range of its leaves
	logical     format.LogicalTypeValue
	onlyWrapper bool // it stands for its one child, as do the two outer levels of a list
	entries     bool // it is a map's repeated key and value
}

// A record is one row. Parquet stores only the leaves, each value with a definition level, which says how much
// of its path is there, and a repetition level, which says what list it goes on with. A column is put
// together as JSON when it is asked for. parquet-go's own way, into Go maps, would lose the order of fields.
type record struct {
	names   []string
	columns []*node
	leaves  [][]parquet.Value

	rest       [][]parquet.Value // of each leaf, while a column is put together
	json       []byte
	unreadable string
}

func newRecord(file *parquet.File) *record {
	elements, leaves := file.Metadata().Schema, 0 // the elements are in the order of this walk
	var walk func(c *parquet.Column) *node
	walk = func(c *parquet.Column) *node {
		element := elements[0]
		elements = elements[1:]
		n := &node{Column: c, first: leaves, logical: element.LogicalType.Value}
		if c.Leaf() {
			leaves++
		}
		for _, child := range c.Columns() {
			n.children = append(n.children, walk(child))
		}
		n.end = leaves
		if logical := c.Type().LogicalType(); logical != nil { // older writers have only a converted type
			n.logical = logical.Value
		}
		if len(n.children) == 1 && n.children[0].Repeated() {
			switch inner := n.children[0]; n.logical.(type) {
			case *format.ListType:
				n.onlyWrapper = true
				inner.onlyWrapper = len(inner.children) == 1 && inner.Name() != "array" && inner.Name() != c.Name()+"_tuple"
			case *format.MapType:
				n.onlyWrapper, inner.entries = true, len(inner.children) == 2
			}
		}
		return n
	}
	r := &record{columns: walk(file.Root()).children}
	r.leaves, r.rest = make([][]parquet.Value, leaves), make([][]parquet.Value, leaves)
	for _, c := range r.columns {
		r.names = append(r.names, c.Name())
	}
	return r
}

func (r *record) set(row parquet.Row) {
	clear(r.leaves)
	row.Range(func(leaf int, values []parquet.Value) bool {
		r.leaves[leaf] = values
		return true
	})
}

func (r *record) value(column int) taskrow.Value {
	n := r.columns[column]
	if n.first == n.end {
		return taskrow.Value{}
	}
	if _, isString := n.logical.(*format.StringType); isString && !n.Repeated() { // the usual case needs no JSON
		if v := r.leaves[n.first][0]; !v.IsNull() && utf8.Valid(v.ByteArray()) {
			return taskrow.Value{Kind: taskrow.Text, Text: string(v.ByteArray())}
		}
	}
	copy(r.rest[n.first:n.end], r.leaves[n.first:n.end])
	r.json, r.unreadable = r.json[:0], ""
	if r.writeField(n); r.unreadable != "" {
		return taskrow.Value{Kind: taskrow.Unreadable, Text: "no text or number: it holds " + r.unreadable}
	}
	return taskrow.FromJSON(r.json)
}

func (r *record) write(text string) { r.json = append(r.json, text...) }

// writeField writes null, one value or a list of them.
func (r *record) writeField(n *node) {
	absent := n.first == n.end || r.rest[n.first][0].DefinitionLevel() < n.MaxDefinitionLevel()
	if absent {
		for leaf := n.first; leaf < n.end; leaf++ {
			r.rest[leaf] = r.rest[leaf][1:]
		}
	}
	if !n.Repeated() {
		if absent {
			r.write("null")
		} else {
			r.writeValue(n)
		}
		return
	}
	brackets := "[]"
	if n.entries {
		brackets = "{}"
	}
	r.write(brackets[:1])
	for more := !absent; more; {
		r.writeValue(n)
		next := r.rest[n.first]
		if more = len(next) > 0 && next[0].RepetitionLevel() >= n.MaxRepetitionLevel(); more {
			r.write(",")
		}
	}
	r.write(brackets[1:])
}

func (r *record) writeValue(n *node) {
	switch {
	case n.Leaf():
		r.writeLeaf(n, r.rest[n.first][0])
		r.rest[n.first] = r.rest[n.first][1:]
	case n.onlyWrapper:
		r.writeField(n.children[0])
	case n.entries:
		start := len(r.json)
		r.writeField(n.children[0])
		r.json = append(jsonx.AppendString(r.json[:start], jsonx.Text(r.json[start:])), ':')
		r.writeField(n.children[1])
	default:
		r.write("{")
		for _, child := range n.children {
			r.json = jsonx.AppendName(r.json, child.Name())
			r.writeField(child)
		}
		r.write("}")
	}
}

func (r *record) writeLeaf(n *node, v parquet.Value) {
	switch logical := n.logical.(type) {
	case *format.DecimalType:
		r.write(decimal(v, int(logical.Scale)))
	case *format.IntType:
		if logical.IsSigned {
			r.writePlain(v)
		} else if v.Kind() == parquet.Int32 {
			r.json = strconv.AppendUint(r.json, uint64(v.Uint32()), 10)
		} else {
			r.json = strconv.AppendUint(r.json, v.Uint64(), 10)
		}
	case *format.JsonType:
		if jsonx.Valid(v.ByteArray()) != nil {
			r.unreadable = "broken JSON"
		}
		r.write(strings.TrimSpace(string(v.ByteArray())))
	case nil, *format.StringType, *format.EnumType, *format.NullType:
		r.writePlain(v)
	default:
		r.unreadable = "the type " + logical.String()
	}
}

func (r *record) writePlain(v parquet.Value) {
	switch kind := v.Kind(); {
	case v.IsNull():
		r.write("null")
	case kind == parquet.Boolean || kind == parquet.Int32 || kind == parquet.Int64:
		r.write(v.String())
	case kind == parquet.Float:
		r.writeFloat(float64(v.Float()), 32)
	case kind == parquet.Double:
		r.writeFloat(v.Double(), 64)
	case kind != parquet.Int96 && utf8.Valid(v.ByteArray()):
		r.json = jsonx.AppendString(r.json, string(v.ByteArray()))
	default:
		r.unreadable = "binary data"
	}
}

// writeFloat writes the fewest digits that give the same float, so a float32's 0.1 is not 0.10000000149.
func (r *record) writeFloat(f float64, bits int) {
	switch {
	case math.IsNaN(f): // a gap, to pandas
		r.write("null")
	case math.IsInf(f, 0):
		r.unreadable = "infinity"
	default:
		if r.json = strconv.AppendFloat(r.json, f, 'f', -1, bits); f == math.Trunc(f) {
			r.write(".0")
		}
	}
}

func decimal(v parquet.Value, scale int) string {
	unscaled := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(v.Int64())
	default: // big-endian two's complement
		data := v.ByteArray()
		if unscaled.SetBytes(data); len(data) > 0 && data[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
	}
	return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}
