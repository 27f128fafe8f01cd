package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hedgerow/internal/describe"
)

func (s sheet) model(m describe.Model) {
	binding := "by name"
	if !m.Named {
		binding = "by position"
	}
	s.row("model", m.Source)
	s.row("size", sizeText(m))
	s.fact("outputs", "%d, link %s", m.Outputs, m.Link)
	s.fact("features", "%d, bound %s: %s", len(m.Features), binding, few(m.Features))
}

func sizeText(m describe.Model) string {
	if m.Neurons > 0 {
		return plural(m.Neurons, "neuron") + " and " + plural(m.Weights, "weight")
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

func (s sheet) schema(info describe.Schema) {
	s.row("mode", modeText(info.Mode))
	s.fact("profile", "depth %d, precision %d bits", info.Depth, info.Precision)
	s.row()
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
		s.row("  "+c.Name, holds)
	}
	if more := len(info.Columns) - listedColumns; more > 0 {
		s.row("  and " + strconv.Itoa(more) + " more, which --json lists")
	}
	s.list("The data owner learns", info.DataOwnerLearns)
	s.list("The model owner learns", info.ModelOwnerLearns)
	if len(info.CloudLearns) > 0 {
		s.list("The cloud learns", info.CloudLearns)
	}
}

func (s sheet) stored(info describe.Stored) {
	if info.Kind == describe.SealedKind {
		s.fact(info.Kind, "%s of %s each, %s", plural(info.Trees, "tree"), plural(info.TreeSize, "node"), plural(info.Outputs, "output"))
	} else {
		if info.Kind == describe.ResultKind {
			s.fact(info.Kind, "%s, link %s, label %q", plural(info.Outputs, "output"), info.Link, info.Label)
		}
		s.row("dataset", info.DatasetID)
		s.row("encrypted", info.DatasetCreated.Format(time.RFC3339))
	}
	s.row("for keys", strings.Join(info.Keys, ", "))
	switch {
	case info.Damage != nil:
		s.row("complete", "no: a file is missing or damaged")
	case !info.Complete:
		s.fact("complete", "no: %s so far", plural(info.Blocks, "block"))
	case info.Kind != describe.SealedKind:
		s.fact("complete", "yes: %s in %s", plural(info.Rows, "row"), plural(info.Blocks, "block"))
	}
	s.row("size", size(info.Bytes))
	s.schema(info.Schema)
}
