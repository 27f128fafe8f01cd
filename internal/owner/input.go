package owner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"math"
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

	Types   layout.Types
	Float32 bool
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
	seal    *seal
	source  Source
	reader  *table.Reader
	release func()
}

// Prepare reads a table through once to find its layout, unless it is a stream whose types are all pinned.
func Prepare(ctx context.Context, s *layout.Schema, source Source) (_ *Input, err error) {
	source.Options.Features, source.Options.Named = s.ModelFeatures(), s.Named
	in := &Input{source: source, release: func() {}}
	defer func() {
		if err != nil {
			in.Close()
		}
	}()
	if len(source.Options.Offsets) > layout.MaxOffsets {
		return nil, problem.New(problem.TooLarge, "there are more than %d offset columns", layout.MaxOffsets).Hint("give one for each of the model's outputs")
	}
	survey, pinned := layout.NewClassifier(s, source.Types, source.Float32), source.Types.Complete(s)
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
		if in.Layout, err = survey.Layout(); err != nil {
			return nil, err
		}
	}
	if seekable {
		if err := in.survey(ctx, survey); err != nil {
			return nil, err
		}
		if _, err := data.Seek(start, io.SeekStart); err != nil {
			return nil, err
		}
	}
	if in.Layout, err = survey.Layout(); err != nil {
		return nil, err
	}
	in.Layout = in.Layout.WithOffsets(len(source.Options.Offsets))
	if in.reader, err = table.NewReader(in.source.Data, in.source.Options); err != nil {
		return nil, err
	}
	return in, nil
}

// position tells a file from a stream.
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
	if _, _, seekable := position(r); seekable {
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

// spool holds a stream for a second pass.
func (in *Input) spool() (io.ReadSeeker, error) {
	file, remove, err := table.Spool(in.source.Options.Name, in.source.Data)
	if err != nil {
		return nil, err
	}
	in.release()
	in.release = remove
	return file, nil
}

func (in *Input) survey(ctx context.Context, survey *layout.Classifier) error {
	reader, err := table.NewReader(in.source.Data, in.source.Options)
	if err != nil {
		return err
	}
	defer reader.Close()
	seen, values := newDigester(sha256.New()), make([]float64, len(in.source.Options.Features))
	for ; ctx.Err() == nil; in.Rows++ {
		row, flaw, err := Next(reader, values)
		if err == nil && flaw == nil && in.Layout != nil && in.source.Reject == nil {
			flaw = in.check(reader, row, values)
		}
		switch {
		case errors.Is(err, io.EOF):
			in.Digest = seen.Sum(nil)
			return nil
		case err != nil:
			return err
		case flaw == nil:
			survey.Observe(values)
		case in.source.Reject == nil:
			return flaw
		}
		seen.row(in.entry(row, flaw), values)
	}
	return ctx.Err()
}

func (in *Input) entry(at table.Row, flaw *table.CellError) Entry {
	if flaw != nil {
		at.Offsets = make([]float64, len(in.source.Options.Offsets))
	}
	return Entry{at.ID, flaw != nil, at.Offsets}
}

// Next reads a row. One with a flaw keeps its id, and all its values are missing.
func Next(reader *table.Reader, values []float64) (_ table.Row, flaw *table.CellError, _ error) {
	row, err := reader.Next(values)
	if flaw, ok := errors.AsType[*table.CellError](err); ok {
		blank(values)
		return flaw.Row, flaw, nil
	}
	return row, nil, err
}

func blank(values []float64) {
	for i := range values {
		values[i] = math.NaN()
	}
}

// IDName is the id column's name, or "" if there is none.
func (in *Input) IDName() string { return in.reader.IDName() }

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

// read is the second pass.
func (in *Input) read(ctx context.Context, take func(row)) error {
	seen := newDigester(sha256.New())
	for {
		values := make([]float64, len(in.Layout.Columns))
		at, flaw, err := Next(in.reader, values)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if len(at.ID) > MaxIDSize {
			return problem.New(problem.TooLarge, "%s: the id of row %d has more than %d bytes", in.source.Options.Name, at.Number, MaxIDSize).
				Hint("choose a shorter column as --id")
		}
		seen.row(in.entry(at, flaw), values)
		if flaw == nil {
			flaw = in.check(in.reader, at, values)
		}
		switch {
		case flaw == nil:
		case in.source.Reject != nil:
			if err := in.source.Reject(flaw); err != nil {
				return err
			}
		case in.Digest != nil && len(in.source.Types) == 0: // the first pass found no such row
			return in.changed()
		default:
			return flaw
		}
		if take(row{in.entry(at, flaw), values}); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if in.Digest != nil && !bytes.Equal(seen.Sum(nil), in.Digest) {
		return in.changed()
	}
	return nil
}

func (in *Input) check(reader *table.Reader, at table.Row, values []float64) *table.CellError {
	for i, x := range values {
		if err := in.Layout.Columns[i].Encoding.Check(x); err != nil {
			blank(values)
			return reader.Reject(at, i, err.Error(), problem.HintOf(err))
		}
	}
	return nil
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
	d.Write(d.buffer)
}
