package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hedgerow"
)

func (r report) model(m hedgerow.ModelInfo) {
	binding := "by name"
	if !m.Named {
		binding = "by position"
	}
	r.row("model", m.Source)
	r.row("fingerprint", fingerprintText(m.Fingerprint, m.Models))
	r.row("size", sizeText(m))
	r.fact("outputs", "%d, link %s", m.Outputs, m.Link)
	r.fact("features", "%d, bound %s: %s", len(m.Features), binding, few(m.Features))
}

func sizeText(m hedgerow.ModelInfo) string {
	if m.Neurons > 0 {
		return plural(m.Neurons, "neuron") + " and " + plural(m.Weights, "weight")
	}
	if m.Slopes > 0 {
		return plural(m.Trees, "tree") + ", " + plural(m.Splits, "split") + " and " + plural(m.Slopes, "linear term")
	}
	return plural(m.Trees, "tree") + " and " + plural(m.Splits, "split")
}

// listedColumns is as many as a person reads. The JSON has them all.
const listedColumns = 40

func few(names []string) string {
	if len(names) <= listedColumns {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listedColumns], ", "), len(names)-listedColumns)
}

func (r report) schema(info hedgerow.SchemaInfo) {
	r.row("mode", modeText(info.Mode))
	r.fact("profile", "depth %d, precision %d bits", info.Depth, info.Precision)
	r.row()
	for _, c := range info.Columns[:min(len(info.Columns), listedColumns)] {
		holds := cmp.Or(c.Class, "numbers")
		if c.Categories > 0 {
			holds = plural(c.Categories, "category")
		} else if c.Thresholds > 0 {
			holds = plural(c.Thresholds, "threshold")
		}
		if c.Class != "" {
			holds += ", " + plural(c.Ciphertexts, "ciphertext") + " a block"
		}
		r.row("  "+c.Name, holds)
	}
	if more := len(info.Columns) - listedColumns; more > 0 {
		r.row("  and " + strconv.Itoa(more) + " more, which --json lists")
	}
	r.list("The data owner learns", info.DataOwnerLearns)
	r.list("The model owner learns", info.ModelOwnerLearns)
	if len(info.CloudLearns) > 0 {
		r.list("The cloud learns", info.CloudLearns)
	}
}

func (r report) stored(info hedgerow.StoredInfo) {
	if info.Kind == hedgerow.KindSealedModel {
		r.fact(info.Kind, "%s of %s each, %s", plural(info.Trees, "tree"), plural(info.TreeSize, "node"), plural(info.Outputs, "output"))
	} else {
		if info.Kind == hedgerow.KindResult {
			r.fact(info.Kind, "%s, link %s, label %q", plural(info.Outputs, "output"), info.Link, info.Label)
		}
		r.row("dataset", info.DatasetID)
		r.row("encrypted", info.DatasetCreated.Format(time.RFC3339))
	}
	if info.Model != "" {
		r.row("model", fingerprintText(info.Model, info.Models))
	}
	r.row("for keys", strings.Join(info.Keys, ", "))
	switch {
	case info.Damage != nil:
		r.row("complete", "no: a file is missing or damaged")
	case !info.Complete:
		r.fact("complete", "no: %s so far", plural(info.Blocks, "block"))
	case info.Kind != hedgerow.KindSealedModel:
		r.fact("complete", "yes: %s in %s", plural(info.Rows, "row"), plural(info.Blocks, "block"))
	}
	r.row("size", size(info.Bytes))
	r.schema(info.Schema)
}

// uploads sets a table's uploads side by side, if it has more than one.
func (r report) uploads(f *hedgerow.Forecast) {
	if len(f.Uploads) < 2 {
		return
	}
	r.row()
	r.row("UPLOAD", "BYTES", "AT 1 GBIT/S", "CPU TO SCORE")
	for _, u := range f.Uploads {
		if u.Default {
			u.Upload += " (encrypt's choice)"
		}
		r.row(u.Upload, size(u.Bytes), seconds(u.LinkSeconds), seconds(u.ScoreCPUSeconds))
	}
	r.row()
	for _, option := range []struct {
		flag  string
		saves int64
	}{{"--float32", f.Savings.Float32}, {"--types", f.Savings.Types}, {"--disclose-thresholds", f.Savings.Disclosed}} {
		r.fact(option.flag, "would save %s", size(option.saves))
	}
	r.row()
}
