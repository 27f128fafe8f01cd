package model

import (
	"iter"
	"slices"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
)

// LinkJoined is the link of a joined model: each of its groups has a link of its own.
const LinkJoined = "joined"

// A Group is the run of a joined model's outputs that belongs to one entrant.
type Group struct {
	Name    string `json:"name"`
	Outputs int    `json:"outputs"`
	Link    Link   `json:"link"`
}

// ByGroup yields each group with its part of a row's raw scores.
func (l Link) ByGroup(raw []float64) iter.Seq2[Group, []float64] {
	return func(yield func(Group, []float64) bool) {
		rest := raw
		for _, g := range l.Groups {
			if !yield(g, rest[:g.Outputs]) {
				return
			}
			rest = rest[g.Outputs:]
		}
	}
}

// ClassesByGroup returns what each group that is a classifier predicts from a row's raw scores.
func (l Link) ClassesByGroup(raw []float64) (classes []string) {
	for g, own := range l.ByGroup(raw) {
		if g.Link.Task != "" {
			classes = append(classes, g.Link.Class(own))
		}
	}
	return classes
}

// joinedClass differs for two rows if any group's class does.
func (l Link) joinedClass(raw []float64) string { return strings.Join(l.ClassesByGroup(raw), "\n") }

func (l Link) joinedWidth() (width int) {
	for _, g := range l.Groups {
		width += g.Link.Width(g.Outputs)
	}
	return width
}

func (l Link) applyGroups(raw, out []float64) {
	// A copy, since out may be raw, and a group may write more scores than it reads.
	for g, own := range l.ByGroup(slices.Clone(raw)) {
		width := g.Link.Width(g.Outputs)
		g.Link.Apply(own, out[:width])
		out = out[width:]
	}
}

func (l Link) validateGroups(outputs int) error {
	names, left := map[string]bool{}, outputs
	for _, g := range l.Groups {
		if !IsModelName(g.Name) || names[g.Name] || g.Link.Groups != nil || g.Outputs > left {
			return modelfile.Damaged("the group %.80q is misnamed, nested or too large", g.Name)
		}
		if err := g.Link.Validate(g.Outputs); err != nil {
			return err
		}
		names[g.Name], left = true, left-g.Outputs
	}
	if l.Name != LinkJoined || l.Task != "" || l.Scores != nil || len(names) == 0 || len(names) > MaxJoined || left != 0 {
		return modelfile.Damaged("its groups do not cover its %d outputs", outputs)
	}
	return modelfile.Within("outputs", outputs, modelfile.MaxOutputs)
}

// Offsets returns how many offset columns go with so many outputs: one for each. Groups of
// one size share theirs, so that a dataset serves them together as it serves each alone.
func (l Link) Offsets(outputs int) int {
	if l.Groups == nil || slices.ContainsFunc(l.Groups, func(g Group) bool { return g.Outputs != l.Groups[0].Outputs }) {
		return outputs
	}
	return l.Groups[0].Outputs
}
