package load

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// isUBJSON looks for an object whose first key has a binary length, where JSON has a quote.
func isUBJSON(data []byte) bool {
	return len(data) > 1 && data[0] == '{' && strings.IndexByte("iUIlL#", data[1]) >= 0
}

// readUBJSON rewrites Universal Binary JSON as text, so that one importer serves both.
// It is written here because declared lengths must be checked before anything is allocated.
func readUBJSON(data []byte, opts Options) (*model.Model, error) {
	u := ubjson{in: data, out: make([]byte, 0, len(data))}
	u.value(u.marker(), 0)
	if len(u.in) > 0 {
		u.fail(modelfile.Damaged("bytes follow the end of its UBJSON"))
	}
	if u.err != nil {
		return nil, u.err
	}
	return readJSON(u.out, opts)
}

// ubjson consumes in and extends out. After a failure, in is empty and every read gives zeros.
type ubjson struct {
	in, out []byte
	err     error
}

func (u *ubjson) fail(err error) {
	if u.err == nil {
		u.err, u.in = err, nil
	}
}

// take reads a field of at most eight bytes, or one whose length is known to fit.
func (u *ubjson) take(n int) (field []byte) {
	if n > len(u.in) {
		u.fail(modelfile.Damaged("its UBJSON stops short"))
		return make([]byte, n)
	}
	field, u.in = u.in[:n], u.in[n:]
	return field
}

func (u *ubjson) marker() byte { return u.take(1)[0] }

func (u *ubjson) skip(marker byte) bool {
	found := len(u.in) > 0 && u.in[0] == marker
	u.take(modelfile.Bit(found))
	return found
}

func (u *ubjson) integer(marker byte) int64 {
	switch marker {
	case 'i':
		return int64(int8(u.marker()))
	case 'U':
		return int64(u.marker())
	case 'I':
		return int64(int16(binary.BigEndian.Uint16(u.take(2))))
	case 'l':
		return int64(int32(binary.BigEndian.Uint32(u.take(4))))
	case 'L':
		return int64(binary.BigEndian.Uint64(u.take(8)))
	}
	u.fail(modelfile.Damaged("its UBJSON has the unexpected marker %q", marker))
	return 0
}

// length reads a count, which cannot honestly exceed the bytes that are left.
func (u *ubjson) length() int {
	n := u.integer(u.marker())
	if n < 0 || n > int64(len(u.in)) {
		u.fail(modelfile.Damaged("its UBJSON declares %d items in %d bytes", n, len(u.in)))
		return 0
	}
	return int(n)
}

func (u *ubjson) text(n int) {
	quoted, _ := json.Marshal(string(u.take(n))) // a string always encodes
	u.out = append(u.out, quoted...)
}

func (u *ubjson) float(v float64, bits int) {
	if modelfile.Finite(v) {
		u.out = strconv.AppendFloat(u.out, v, 'g', -1, bits)
	} else {
		u.out = strconv.AppendQuote(u.out, strconv.FormatFloat(v, 'g', -1, bits))
	}
}

func (u *ubjson) value(marker byte, depth int) {
	switch marker {
	case 'Z':
		u.out = append(u.out, "null"...)
	case 'T', 'F':
		u.out = strconv.AppendBool(u.out, marker == 'T')
	case 'd':
		u.float(float64(math.Float32frombits(binary.BigEndian.Uint32(u.take(4)))), 32)
	case 'D':
		u.float(math.Float64frombits(binary.BigEndian.Uint64(u.take(8))), 64)
	case 'C':
		u.text(1)
	case 'S':
		u.text(u.length())
	case '[':
		u.container('[', ']', depth+1)
	case '{':
		u.container('{', '}', depth+1)
	default:
		u.out = strconv.AppendInt(u.out, u.integer(marker), 10)
	}
}

func (u *ubjson) container(open, end byte, depth int) {
	if err := modelfile.Within("levels of nesting", depth, modelfile.MaxNesting); err != nil {
		u.fail(err)
	}
	var shared byte
	if u.skip('$') {
		if shared = u.marker(); strings.IndexByte("iUIlLdD", shared) < 0 {
			u.fail(modelfile.Damaged("its UBJSON has a typed list of %q", shared))
		}
	}
	count := -1
	if u.skip('#') {
		count = u.length()
	}
	u.out = append(u.out, open)
	for i := 0; u.err == nil && i != count && (count >= 0 || !u.skip(end)); i++ {
		if i > 0 {
			u.out = append(u.out, ',')
		}
		if open == '{' {
			u.text(u.length())
			u.out = append(u.out, ':')
		}
		marker := shared
		if shared == 0 {
			marker = u.marker()
		}
		u.value(marker, depth)
	}
	u.out = append(u.out, end)
}
