package table

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// maxThriftDepth is about twice what Parquet's metadata needs.
const maxThriftDepth = 16

// A thriftField is an int32, a list, or the start of a struct.
type thriftField struct {
	path   []int16 // the numbers of the fields that lead to it; a list's items share its path
	value  int64   // the integer, or the list's length
	isList bool
}

func (f thriftField) is(path ...int16) bool { return slices.Equal(f.path, path) }

// walkThrift visits the fields of the struct that data starts with, and returns its size. It keeps nothing.
func walkThrift(data []byte, visit func(thriftField) error) (int64, error) {
	rest := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}
	w := thriftWalker{thrift.NewTCompactProtocolConf(rest, nil), visit}
	err := w.walk(context.Background(), thrift.STRUCT, make([]int16, 0, maxThriftDepth), 0)
	return int64(len(data) - rest.Len()), err
}

type thriftWalker struct {
	in    *thrift.TCompactProtocol
	visit func(thriftField) error
}

func (w thriftWalker) walk(ctx context.Context, kind thrift.TType, path []int16, depth int) error {
	if depth > maxThriftDepth {
		return errors.New("its metadata nests too deeply")
	}
	switch kind {
	case thrift.I32:
		n, err := w.in.ReadI32(ctx)
		if err != nil {
			return err
		}
		return w.visit(thriftField{path: path, value: int64(n)})
	case thrift.LIST:
		item, length, err := w.in.ReadListBegin(ctx)
		if err == nil {
			err = w.visit(thriftField{path, int64(length), true})
		}
		for i := 0; i < length && err == nil; i++ {
			err = w.walk(ctx, item, path, depth+1)
		}
		return err
	case thrift.STRUCT:
		return w.walkStruct(ctx, path, depth)
	}
	return thrift.Skip(ctx, w.in, kind, maxThriftDepth)
}

func (w thriftWalker) walkStruct(ctx context.Context, path []int16, depth int) error {
	_, err := w.in.ReadStructBegin(ctx)
	if err == nil {
		err = w.visit(thriftField{path: path})
	}
	for err == nil {
		var kind thrift.TType
		var field int16
		if _, kind, field, err = w.in.ReadFieldBegin(ctx); err != nil {
			break
		}
		if kind == thrift.STOP {
			return w.in.ReadStructEnd(ctx)
		}
		err = w.walk(ctx, kind, append(path, field), depth+1)
	}
	return err
}
