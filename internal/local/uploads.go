package local

import (
	"math"

	"hedgerow/internal/compile"
	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
	"hedgerow/internal/owner"
)

// An UploadCost is what a table takes under one upload.
type UploadCost struct {
	Upload string `json:"upload"`
	// Default marks the one that encrypt takes.
	Default bool  `json:"default"`
	Bytes   int64 `json:"bytes"`
	// LinkSeconds is at 1 Gbit/s, and ScoreCPUSeconds on this machine.
	LinkSeconds     float64 `json:"link_seconds"`
	ScoreCPUSeconds float64 `json:"score_cpu_seconds"`
}

// Savings are the bytes that each option would take off the default upload.
type Savings struct {
	Float32   int64 `json:"float32"`
	Types     int64 `json:"types"`
	Disclosed int64 `json:"disclose_thresholds"`
}

const (
	// workPerByte is the price of encrypting and storing a byte, in the unit of [pricer.table].
	workPerByte = 2.8
	// smallUpload is the size below which a wide upload is the fastest whatever the model, since its keys and its ring are smaller.
	smallUpload = 200 << 20
)

// Fastest returns the upload that takes the least time to encrypt and score on one machine.
// Only a short block can beat a wide upload, which has nothing to expand.
func (j *Job) Fastest(in *owner.Input) layout.Upload {
	wide, err := in.LayoutAs(layout.Wide)
	if err != nil || in.Digest == nil || in.Rows > wide.BlockRows() || dataset.Size(wide, in.Rows) < smallUpload {
		return layout.Wide
	}
	best, least, prices := layout.Wide, math.Inf(1), j.pricer()
	for _, u := range wide.Schema.Uploads() {
		l, err := in.LayoutAs(u)
		if err != nil || l.Thin != nil { // a thin block is never short
			continue
		}
		if work, _, err := prices.table(l, in.Rows); err == nil && work+workPerByte*float64(dataset.Size(l, in.Rows)) < least {
			best, least = u, work+workPerByte*float64(dataset.Size(l, in.Rows))
		}
	}
	return best
}

// compareUploads takes the CPU time of a unit of work, and of a byte's first use. It leaves out an upload that cannot serve.
func (p *pricer) compareUploads(in *owner.Input, secondsPerWork, secondsPerByte float64) (costs []UploadCost) {
	for _, u := range in.Layout.Schema.Uploads() {
		l, err := in.LayoutAs(u)
		if err != nil {
			continue
		}
		if work, memory, err := p.table(l, in.Rows); err == nil {
			size, cpu := dataset.Size(l, in.Rows), work*secondsPerWork+float64(memory)*secondsPerByte
			costs = append(costs, UploadCost{string(u), u == in.Cheapest(), size, float64(size) / owner.LinkBytesPerSecond, cpu})
		}
	}
	return costs
}

// savings gives zero for an option that does not apply.
func (j Job) savings(in *owner.Input) (s Savings) {
	l, err := in.LayoutAs(in.Cheapest())
	if err != nil {
		return s
	}
	saved := func(other *layout.Layout, err error) int64 {
		if err != nil {
			return 0
		}
		return max(dataset.Size(l, in.Rows)-dataset.Size(other, in.Rows), 0)
	}
	s.Float32, s.Types = saved(l.Rounded()), saved(in.TightLayout(l.Upload))
	if disclosed, err := compile.Disclosed(j.Model.Model, l.Schema); err == nil {
		s.Disclosed = saved(disclosed.WidestLayoutAs(l.Upload))
	}
	return s
}
