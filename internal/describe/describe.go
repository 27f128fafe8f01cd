// Package describe says what a model, a schema or a location holds, and what it tells each party.
//
// Start with [OfModel], [OfSchema] or [OfLocation]. None needs a key.
package describe

import (
	"cmp"
	"fmt"
	"slices"

	"hedgerow/internal/dataset"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// Model describes a model to its owner.
type Model struct {
	Kind   string `json:"kind"`
	Source string `json:"source"`
	// Fingerprint names the model in its results. Models holds, by name, those of any that were joined to make it.
	Fingerprint string            `json:"fingerprint"`
	Models      map[string]string `json:"models,omitempty"`
	Features    []string          `json:"features"`
	// Named is false when columns bind by position.
	Named   bool   `json:"named"`
	Outputs int    `json:"outputs"`
	Link    string `json:"link"`
	Trees   int    `json:"trees"`
	Splits  int    `json:"splits"`
	// Slopes counts the numeric terms of a linear model that has trees too.
	Slopes int `json:"slopes,omitempty"`
	// Neurons and Weights are a network's, once its scaling and batch norm are folded away.
	Neurons int `json:"neurons,omitempty"`
	Weights int `json:"weights,omitempty"`
}

// OfModel describes a model.
func OfModel(m *model.Model, p dataset.Provenance) Model {
	info := Model{
		Kind: "model", Source: m.Source, Named: m.Named, Outputs: m.Outputs(),
		Link: cmp.Or(m.Link.Name, "identity"), Trees: len(m.Trees), Slopes: len(m.Slopes), Fingerprint: p.Model, Models: p.Models,
	}
	for _, f := range m.Features {
		info.Features = append(info.Features, f.Name)
	}
	if n := m.Network; n != nil {
		info.Neurons, info.Weights = len(n.Neurons), n.Weights()
	}
	info.Splits = m.Splits()
	return info
}

// Schema describes a schema, and what scoring with it tells each party.
type Schema struct {
	Kind string `json:"kind"`
	Mode string `json:"mode"`
	// Reveal is set unless the data owner gets the scores.
	Reveal string `json:"reveal,omitempty"`
	// Upload is set once there is a table.
	Upload      string `json:"upload,omitempty"`
	Approximate bool   `json:"approximate"`
	// Depth and Precision are the coarse size of circuit that its datasets can carry.
	Depth     int      `json:"depth"`
	Precision int      `json:"precision_bits"`
	Columns   []Column `json:"columns"`
	// Offsets counts a table's offset columns.
	Offsets          int      `json:"offsets,omitempty"`
	DataOwnerLearns  []string `json:"data_owner_learns"`
	ModelOwnerLearns []string `json:"model_owner_learns"`
	// Reveals repeats what the data owner learns through a link that combines members or applies a curve, if it does.
	Reveals string `json:"reveals,omitempty"`
	// CloudLearns is set for a sealed model.
	CloudLearns []string `json:"cloud_learns,omitempty"`
}

// Column describes a feature. It has a class and ciphertexts once there is a table.
type Column struct {
	Name        string `json:"name"`
	Categories  int    `json:"categories,omitempty"`
	Thresholds  int    `json:"thresholds,omitempty"`
	Class       string `json:"class,omitempty"`
	Ciphertexts int    `json:"ciphertexts,omitempty"`
}

func revealed(r *layout.VisibleLink) string {
	text := "the raw score of each row, and the steps and weights that turn it into the written one"
	if r.RawScores > 1 {
		text = fmt.Sprintf("%d members' scores for each row, and the steps and weights that combine them", r.RawScores)
	}
	if r.Curves {
		text += ", with every point of their calibration curves"
	}
	return text
}

// OfSchema describes a schema.
func OfSchema(s *layout.Schema) Schema {
	info := Schema{
		Kind: "schema", Mode: string(s.Mode), Approximate: s.Approximate(), Depth: max(s.Profile.Depth, s.Profile.Levels), Precision: s.Profile.Precision,
		DataOwnerLearns: []string{
			"the features' names and categories, and the classes of depth and precision",
			"the model's fingerprint, and so whether it has changed",
			"the link function, class labels and power-of-two range of the scores",
			"the scores, which tell about a model as those of any scoring service do",
		},
		ModelOwnerLearns: []string{"the number of rows, and when they were encrypted", "the key's fingerprint, and roughly how long ids are if over 38 bytes"},
	}
	if info.Reveal = string(s.Reveal); s.Reveal.Decides() {
		info.DataOwnerLearns = append(info.DataOwnerLearns[:1],
			"any class labels, and the power of two by which the scores' range exceeds their precision",
			fmt.Sprintf("each row's decision (%s), and neither its score nor any cut", s.Reveal))
	}
	if reasons := len(s.Grouping().Reasons); reasons > 0 {
		info.DataOwnerLearns = append(info.DataOwnerLearns, fmt.Sprintf("each row's contributions, for %d reasons, which tell more of the trees than its score", reasons))
	}
	cuts, ranges := 0, 0
	for _, f := range s.Features {
		info.Columns = append(info.Columns, Column{Name: f.Name, Categories: len(f.Labels), Thresholds: len(f.Cuts)})
		cuts, ranges = cuts+len(f.Cuts), ranges+len(f.Ranges)
	}
	if cuts > 0 {
		info.DataOwnerLearns = append(info.DataOwnerLearns, fmt.Sprintf("all %d of the model's thresholds, and so which features it reads", cuts))
	}
	if ranges > 0 {
		info.DataOwnerLearns = append(info.DataOwnerLearns, "the ranges of values that the schema lists for each feature")
	}
	if slices.ContainsFunc(s.Features, func(f layout.Feature) bool { return f.Linear != nil }) {
		info.DataOwnerLearns = append(info.DataOwnerLearns, "which features have linear terms, and roughly their quartiles and largest size in the sample")
	}
	if r := s.Link; r != nil {
		info.Reveals = revealed(r)
		info.DataOwnerLearns = append(info.DataOwnerLearns, info.Reveals)
	}
	if s.Mode == layout.Sealed {
		info.DataOwnerLearns = append(info.DataOwnerLearns, "all of the model's thresholds and sets of categories, and the padded number of nodes")
		info.CloudLearns = append(info.ModelOwnerLearns, "the padded trees' shapes and outputs, and which of their nodes read the same hashed column")
		info.ModelOwnerLearns = []string{"the number of rows and the job's progress, as long as it cannot read the dataset or the result"}
	}
	if s.Mode == layout.Exact {
		info.ModelOwnerLearns = append(info.ModelOwnerLearns, "each column's class, chosen from its values unless --types pins it")
	}
	return info
}

// OfLayout describes a schema with its columns' classes.
func OfLayout(l *layout.Layout) Schema {
	info := OfSchema(l.Schema)
	info.Upload = string(l.Upload)
	if info.Offsets = l.Offsets; l.Offsets > 0 {
		learns := &info.ModelOwnerLearns
		if l.Schema.Mode == layout.Sealed {
			learns = &info.CloudLearns
		}
		*learns = append(*learns, "that the rows have offsets, but not their values or their columns' names")
	}
	for i, column := range l.Columns {
		info.Columns[i].Class, info.Columns[i].Ciphertexts = column.Class.String(), len(column.Planes)
	}
	return info
}
