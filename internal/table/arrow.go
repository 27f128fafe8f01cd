package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"hedgerow/internal/problem"
)

const (
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"
)

// isArrowFile tells the magic number from a header that starts with a column called ARROW1.
func isArrowFile(magic []byte, r *bufio.Reader) bool {
	if string(magic) != arrowFileMagic[:4] {
		return false
	}
	start, _ := r.Peek(len(arrowFileMagic))
	return string(start) == arrowFileMagic
}

// An arrowSource reads Arrow's IPC formats a batch at a time.
type arrowSource struct {
	typedRows
	batches arrio.Reader
	cursors []*arrowColumn
	left    int64 // rows in the current batch
	// size is how many bytes have come so far, and failed is the device's error, if it had one.
	size   func() int64
	failed *error
	// atEnd checks what follows the last batch.
	atEnd func() error
}

func arrowTooLarge(what string, limit int) error {
	return problem.New(problem.TooLarge, what, limit).Hint("write it in smaller batches, as with max_chunksize in pyarrow, or as Parquet")
}

func arrowOptions() []ipc.Option {
	budget := &budget{limit: maxBatchBytes, exceeded: func(int) error {
		return arrowTooLarge("a batch and its dictionaries take more than %d MiB", maxBatchBytes>>20)
	}}
	return []ipc.Option{ipc.WithAllocator(budget), ipc.WithMetadataSizeLimit(maxFooterBytes), ipc.WithBodySizeLimit(maxBatchBytes)}
}

func openArrowFile(name string, data *io.SectionReader, b binder, partitions []partition) (source, *binding, error) {
	device := &device{ReaderAt: data}
	s := &arrowSource{typedRows: typedRows{name: name}, size: data.Size, failed: &device.failed, atEnd: func() error { return nil }}
	var file *ipc.FileReader
	err := recovered(func() (err error) {
		data := io.NewSectionReader(device, 0, data.Size())
		if err = checkArrowFooter(data); err == nil {
			file, err = ipc.NewFileReader(data, arrowOptions()...)
		}
		return err
	})
	if err != nil {
		return nil, nil, explain(name, device.failed, err)
	}
	return s.start(file, file.Schema(), b, partitions)
}

func openArrowStream(name string, r *bufio.Reader, b binder, partitions []partition) (source, *binding, error) {
	counted := &meter{r: r}
	s := &arrowSource{typedRows: typedRows{name: name}, size: func() int64 { return counted.count }, failed: &counted.failed}
	s.atEnd = func() error {
		if n, _ := counted.Read(make([]byte, 1)); n > 0 {
			return problem.New(problem.BadInput, "more follows the end of its Arrow stream").Hint("give each stream a --data of its own")
		}
		return counted.failed
	}
	stream, err := newArrowStream(counted)
	if err != nil {
		return nil, nil, explain(name, counted.failed, err)
	}
	return s.start(stream, stream.Schema(), b, partitions)
}

// newArrowStream reads a stream's schema.
func newArrowStream(r io.Reader) (*ipc.Reader, error) {
	m := &checkedMessages{stream: unending{r}}
	m.MessageReader = ipc.NewMessageReader(m, arrowOptions()...)
	return ipc.NewReaderFromMessageReader(m, arrowOptions()...)
}

// checkedMessages checks the metadata of each message in a stream, then lets the library read it.
type checkedMessages struct {
	ipc.MessageReader
	stream  io.Reader
	checked bytes.Buffer
	gauge   arrowGauge
}

func (m *checkedMessages) Message() (*ipc.Message, error) {
	if err := recovered(func() error { return m.gauge.message(io.TeeReader(m.stream, &m.checked)) }); err != nil {
		return nil, err
	}
	return m.MessageReader.Message()
}

func (m *checkedMessages) Read(p []byte) (int, error) {
	if m.checked.Len() > 0 {
		return m.checked.Read(p)
	}
	return m.stream.Read(p)
}

// An unending reader has no proper end. The library stops at a stream's end marker, but would
// also take for whole a stream whose writer died between two batches.
type unending struct{ io.Reader }

func (u unending) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (s *arrowSource) start(batches arrio.Reader, schema *arrow.Schema, b binder, partitions []partition) (source, *binding, error) {
	s.batches = batches
	var names []string
	for _, f := range schema.Fields() {
		names = append(names, f.Name)
	}
	err := s.bind(b, names, partitions, func(i int, isID bool) (cursor, Type, error) {
		c := newArrowColumn(i, schema.Field(i).Type)
		s.cursors = append(s.cursors, c)
		return c, c.Type, c.check(s.name, names[i], isID)
	})
	return s, s.binding, err
}

func (s *arrowSource) startBatch() error {
	batch, err := s.batches.Read()
	if err == io.EOF { //nolint:errorlint // a wrapped one is a file cut short
		return cmp.Or(s.atEnd(), errNoMoreRows)
	} else if err != nil {
		return err
	}
	switch s.left = batch.NumRows(); {
	case s.left < 0:
		return errRowCount
	case s.left > max(freeExpansion, maxExpansion*s.size())-int64(s.rows):
		return arrowTooLarge("it declares more than %d rows for each of its bytes", maxExpansion)
	}
	for _, c := range s.cursors {
		if int64(batch.Column(c.index).Len()) != s.left {
			return errRowCount
		}
		c.start(batch.Column(c.index))
	}
	return nil
}

func (s *arrowSource) next(values []float64) (row Row, err error) {
	err = recovered(func() (err error) {
		for s.left == 0 {
			if err := s.startBatch(); err != nil {
				return err
			}
		}
		s.left--
		row, err = s.read(values)
		return err
	})
	return row, explain(s.name, *s.failed, err)
}
