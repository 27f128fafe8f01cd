package owner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"strings"
	"time"

	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/table"
)

// A Source is a table, and how to read it.
type Source struct {
	Data    io.Reader
	Options table.Options
	// Reject takes a row that cannot be used, which then keeps its place without a score.
	// If it is nil, such a row is an error.
	Reject func(*table.CellError) error

	// Upload is chosen by the time to send and score it, if it is empty.
	Upload  layout.Upload
	Types   layout.Types
	Float32 bool
	// Private is as in [layout.Classifier].
	Private bool
	// FlushAfter, if set, is the longest that a row waits for its block to fill.
	FlushAfter time.Duration
}

// An Input is a table whose layout is known, ready to be read once.
type Input struct {
	Layout *layout.Layout
	// Rows and Digest come from the first pass. A stream has none.
	Rows   int
	Digest []byte

	// seal is set for a sealed model. Layout then only reads and checks the table.
	seal       *seal
	source     Source
	classifier *layout.Classifier
	reader     *table.Reader
	release    func()
}

// Prepare reads a table through once to find its layout, unless it is a stream whose types are all pinned.
func Prepare(ctx context.Context, s *layout.Schema, source Source) (_ *Input, err error) {
	source.Options.Features, source.Options.Named = s.ModelFeatures(), s.Named
	if len(source.Options.Parts) > 0 { // each pass opens them anew, so there is nothing to rewind
		source.Data = bytes.NewReader(nil)
	}
	in := &Input{source: source, release: func() {}}
	defer func() {
		if err != nil {
			in.Close()
		}
	}()
	if len(source.Options.Offsets) > layout.MaxOffsets {
		return nil, problem.New(problem.TooLarge, "there are more than %d offset columns", layout.MaxOffsets).Hint("give one for each of the model's outputs")
	}
	if err := s.CheckUpload(cmp.Or(source.Upload, layout.Wide)); err != nil {
		return nil, err
	}
	classifier, pinned := layout.NewClassifier(s, source.Types, source.Float32), source.Types.Complete(s)
	in.classifier, classifier.Private = classifier, source.Private
	if source.FlushAfter > 0 && !pinned {
		return nil, problem.New(problem.Usage, "--flush-after needs every column's class before the first row comes").
			Hint(`pin them with --types, in a file such as {"age": "uint8", "*": "float32"}`)
	}
	data, start, seekable := position(source.Data)
	if !seekable {
		in.source.Data, in.release = Interruptible(ctx, source.Data)
	}
	if !seekable && !pinned {
		if data, err = in.spool(); err != nil {
			return nil, err
		}
		in.source.Data, seekable = data, true
	}
	if seekable && pinned && len(source.Types) == 0 {
		// The schema alone says what a cell may hold, so the first pass can refuse one before anything is written.
		if in.Layout, err = classifier.Layout(layout.Wide); err != nil {
			return nil, err
		}
	}
	if seekable {
		if err := in.classify(ctx, classifier); err != nil {
			return nil, err
		}
		if _, err := data.Seek(start, io.SeekStart); err != nil {
			return nil, err
		}
	}
	upload := source.Upload
	if upload == "" {
		upload = in.cheapest(s)
	}
	if err := in.SetUpload(upload); err != nil {
		return nil, err
	}
	if in.reader, err = table.NewReader(in.source.Data, in.source.Options); err != nil {
		return nil, err
	}
	return in, nil
}

// position returns where a file stands, so that it can be read again from there. A stream is not seekable.
func position(r io.Reader) (data io.ReadSeeker, offset int64, seekable bool) {
	if data, ok := r.(io.ReadSeeker); ok {
		if offset, err := data.Seek(0, io.SeekCurrent); err == nil {
			return data, offset, true
		}
	}
	return nil, 0, false
}

// Interruptible returns a reader that fails once ctx ends or stop is called, even while a stream is silent.
func Interruptible(ctx context.Context, r io.Reader) (_ io.Reader, stop func()) {
	if _, _, seekable := position(r); seekable || r == nil {
		return r, func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out, stop
}

// Preview calls read, and then leaves *data, which is nil for a table in parts, to be read again.
// A stream is replaced by a copy that lasts until release. If it may not be copied, read is not called.
func Preview(ctx context.Context, name string, data *io.Reader, mayCopy bool, read func() error) (release func(), err error) {
	release = func() {}
	file, start, seekable := position(*data)
	switch {
	case *data == nil:
		return release, read()
	case !seekable && !mayCopy:
		return release, nil
	case !seekable:
		stream, stop := Interruptible(ctx, *data)
		defer stop()
		if file, release, err = table.Spool(name, stream); err != nil {
			return nil, err
		}
		*data = file
	}
	if err = read(); err == nil {
		_, err = file.Seek(start, io.SeekStart)
	}
	if err != nil {
		release()
	}
	return release, err
}

// spool copies a stream to a temporary file, so that it can be read twice.
func (in *Input) spool() (io.ReadSeeker, error) {
	file, remove, err := table.Spool(in.source.Options.Name, in.source.Data)
	if err != nil {
		return nil, err
	}
	in.release()
	in.release = remove
	return file, nil
}

// classify is the first pass. It shows the classifier every usable row, and sets Rows and Digest.
func (in *Input) classify(ctx context.Context, classifier *layout.Classifier) error {
	reader, err := table.NewReader(in.source.Data, in.source.Options)
	if err != nil {
		return err
	}
	defer reader.Close()
	seen, values := newDigester(sha256.New()), make([]float64, len(in.source.Options.Features))
	rows := RowFilter{Table: reader, Offsets: len(in.source.Options.Offsets)}
	rows.parsed = func(at table.Row, _ Entry, _ []float64) error { return in.checkID(at) }
	if in.source.Reject != nil {
		rows.Reject = func(*table.CellError) error { return nil } // the second pass lists them
	} else if in.Layout != nil {
		rows.Check = in.check
	}
	for ; ctx.Err() == nil; in.Rows++ {
		entry, err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			in.Digest = seen.Sum(nil)
			return nil
		} else if err != nil {
			return err
		}
		if !entry.Rejected {
			classifier.Observe(values)
		}
		seen.row(entry, values)
	}
	return ctx.Err()
}

// IDName is the id columns' names, a line each.
func (in *Input) IDName() string {
	var names []string
	for _, id := range in.reader.IDs() {
		names = append(names, id.Name)
	}
	return strings.Join(names, "\n")
}

// Unseen counts, by feature, the cells whose label the model does not know. It is valid once the input has been written.
func (in *Input) Unseen() map[string]int { return in.reader.Unseen() }

// Count sets Rows, by using up a stream that has had no first pass.
func (in *Input) Count(ctx context.Context) error {
	if in.Digest != nil {
		return nil
	}
	return in.read(ctx, func(row) { in.Rows++ })
}

// Close frees what the input holds.
func (in *Input) Close() {
	in.release()
	if in.reader != nil {
		in.reader.Close()
	}
}

// A row is one that the layout can hold, or a rejected one.
type row struct {
	Entry
	values []float64
}

// read is the second pass. It fails if the table is not the one that the first pass saw.
func (in *Input) read(ctx context.Context, take func(row)) error {
	seen := newDigester(sha256.New())
	rows := RowFilter{Table: in.reader, Offsets: len(in.source.Options.Offsets), Check: in.check, Reject: in.source.Reject}
	// The digest is taken before the layout's check, which the first pass could not make.
	rows.parsed = func(at table.Row, entry Entry, values []float64) error {
		seen.row(entry, values)
		return in.checkID(at)
	}
	if rows.Reject == nil && in.Digest != nil && len(in.source.Types) == 0 {
		rows.Reject = func(*table.CellError) error { return in.changed() } // the first pass found no such row
	}
	for {
		values := make([]float64, len(in.Layout.Columns))
		entry, err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if take(row{entry, values}); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if in.Digest != nil && !bytes.Equal(seen.Sum(nil), in.Digest) {
		return in.changed()
	}
	return nil
}

func (in *Input) checkID(at table.Row) error {
	if len(at.ID) > MaxIDSize {
		return problem.New(problem.TooLarge, "%s: the id of row %d has more than %d bytes", in.source.Options.Name, at.Number, MaxIDSize).
			Hint("choose a shorter column as --id")
	}
	return nil
}

// check returns the first cell that its column of the layout cannot hold, and why.
func (in *Input) check(values []float64) (column int, _ error) {
	for i, x := range values {
		if err := in.Layout.Columns[i].Encoding.Check(x); err != nil {
			return i, err
		}
	}
	return 0, nil
}

func (in *Input) changed() error {
	return problem.New(problem.Mismatch, "%s changed while it was being read", in.source.Options.Name).
		Hint("wait until it is completely written, then start again")
}

// A digester hashes rows as they were understood, however their file spelled them.
type digester struct {
	hash.Hash
	buffer []byte
}

func newDigester(h hash.Hash) *digester { return &digester{Hash: h} }

func (d *digester) row(e Entry, values []float64) {
	d.buffer = appendFloats(appendEntry(d.buffer[:0], e), values)
	// An unseen label must not hash as a missing cell does, since a block's ids note which columns held one.
	for _, column := range e.unseen {
		d.buffer = binary.AppendUvarint(d.buffer, uint64(column))
	}
	d.Write(d.buffer)
}
