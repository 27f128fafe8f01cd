package owner

import (
	"math"

	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
)

// An upload is chosen for a usual link and a usual cluster, since the data owner knows neither.
const (
	// LinkBytesPerSecond is 1 Gbit/s.
	LinkBytesPerSecond = 125e6
	workerCores        = 64
	// secondsPerPower is one core's time for each power of a digit's expansion.
	secondsPerPower = 0.008
	// secondsPerLift is the same for one thin ciphertext.
	secondsPerLift = 2.3
)

// SetUpload lays the table out for an upload. It must come before the table is written.
func (in *Input) SetUpload(u layout.Upload) error {
	l, err := in.LayoutAs(u)
	if err == nil {
		in.Layout = l
	}
	return err
}

// LayoutAs returns the layout that the table has under an upload.
func (in *Input) LayoutAs(u layout.Upload) (*layout.Layout, error) {
	l, err := in.classifier.Layout(u)
	if err != nil {
		return nil, err
	}
	return l.WithOffsets(len(in.source.Options.Offsets)), nil
}

// TightLayout returns the layout that pinning each column's own class would give.
func (in *Input) TightLayout(u layout.Upload) (*layout.Layout, error) {
	return in.classifier.TightLayout(u)
}

// Cheapest returns the upload that a table takes if none is asked for.
func (in *Input) Cheapest() layout.Upload { return in.cheapest(in.Layout.Schema) }

// cheapest takes the least time to send the table, keys included, and to turn it into planes.
func (in *Input) cheapest(s *layout.Schema) layout.Upload {
	rows, layoutAs := in.Rows, in.classifier.Layout
	switch {
	case in.Digest == nil: // a stream, which is taken to be long
		rows = 1 << 20
	case rows < layout.TinyTable: // whose values even the choice must not show
		layoutAs = in.classifier.UnderivedLayout
	}
	best, least := layout.Wide, math.Inf(1)
	for _, u := range s.Uploads() {
		l, err := layoutAs(u)
		if err != nil || l.Thin != nil && in.Digest == nil { // a stream may be too short to repay the keys
			continue
		}
		powers := rows/l.BlockRows()*l.Powers() + min(rows%l.BlockRows(), 1)*l.ForBlock(rows%l.BlockRows()).Powers()
		cpu := float64(powers)*secondsPerPower + float64(l.Lifts(rows))*secondsPerLift
		if seconds := float64(dataset.Size(l, rows))/LinkBytesPerSecond + cpu/workerCores; seconds < least {
			best, least = u, seconds
		}
	}
	return best
}

// Size is that of the dataset's columns and keys, or zero if the table is a stream whose rows have not been counted.
func (in *Input) Size() int64 {
	if in.Digest == nil && in.Rows == 0 {
		return 0
	}
	return dataset.Size(in.stored(), in.Rows)
}

// Upload is the one that the dataset has.
func (in *Input) Upload() layout.Upload { return in.stored().Upload }
