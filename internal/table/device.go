package table

import (
	"errors"
	"fmt"
	"io"

	"hedgerow/internal/problem"
)

// A device remembers a failure to read, so that the file's content is not blamed for it.
type device struct {
	io.ReaderAt
	failed error
}

func (d *device) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		d.failed = err
	}
	return n, err
}

// recovered calls a library, which panics on some damaged files.
func recovered(call func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}

// errNoMoreRows is a table's proper end. An io.EOF from a library is a file cut short.
var errNoMoreRows = errors.New("no more rows")

// explain blames a library's error on the device if that has failed, and otherwise on the file.
// It passes on the end of the table and a rejected row.
func explain(name string, failed, err error) error {
	if err == nil {
		return nil
	}
	switch _, rejected := errors.AsType[*CellError](err); {
	case rejected:
		return err
	case errors.Is(err, errNoMoreRows):
		return io.EOF
	case failed != nil:
		return fmt.Errorf("reading %s: %w", name, failed)
	case problem.KindOf(err) != "":
		return fmt.Errorf("%s: %w", name, err)
	}
	return damaged(name, err)
}
