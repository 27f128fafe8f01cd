package modelfile

import (
	"math"

	"hedgerow/internal/problem"
)

const (
	MaxTrees    = 1_000_000
	MaxNodes    = 20_000_000  // splits and leaves, over all trees
	maxNumbers  = 100_000_000 // cuts and leaf values, over all trees
	MaxDepth    = 4096
	MaxFeatures = 100_000
	MaxOutputs  = 10_000
	MaxNesting  = 200 // of JSON and UBJSON

	maxNeurons = 1_000_000
	MaxWeights = 20_000_000 // connections between neurons

	MaxLinkValues = 100_000 // steps of a link, with their inputs and numbers

	MaxLabels     = 2_000_000 // of categories, over all features
	MaxClassBytes = 1024      // a class's label is written in every row
)

// Some formats let one stored value stand for many. A file may expand to a fixed
// allowance, and beyond it only in step with its size.
const (
	freeNodes, nodesPerByte     = 500_000, 0.25
	freeNumbers, numbersPerByte = 4_000_000, 4
	FreeLabelBytes              = 16 << 20
)

// CheckShape is called before anything is allocated from counts that a file declares.
func CheckShape(features, outputs int) error {
	if features < 1 || outputs < 1 {
		return Damaged("it has %d features and %d outputs", features, outputs)
	}
	if err := Within("features", features, MaxFeatures); err != nil {
		return err
	}
	return Within("outputs", outputs, MaxOutputs)
}

// A Size holds a growing model to the limits on its size.
type Size struct {
	Trees, nodes, numbers int
	FileSize              int
}

// InProportion holds a count to what the size of the file allows.
func (t *Size) InProportion(what string, n, free int, perByte float64) error {
	limit := float64(free) + math.Floor(perByte*float64(t.FileSize))
	if float64(n) <= limit {
		return nil
	}
	return problem.New(problem.TooLarge, "the model file's %d bytes expand to more than %.0f %s", t.FileSize, limit, what).
		Hint("pass the file as the training library saved it, or train a smaller model")
}

func (t *Size) AddTree() error {
	t.Trees++
	return Within("trees", t.Trees, MaxTrees)
}

func (t *Size) AddNode(numbers int) error {
	t.nodes++
	if err := Within("nodes", t.nodes, MaxNodes); err != nil {
		return err
	}
	if err := t.InProportion("nodes", t.nodes, freeNodes, nodesPerByte); err != nil {
		return err
	}
	return t.AddNumbers(numbers)
}

func (t *Size) AddNumbers(numbers int) error {
	t.numbers += numbers
	if err := Within("cuts and leaf values", t.numbers, maxNumbers); err != nil {
		return err
	}
	return t.InProportion("cuts and leaf values", t.numbers, freeNumbers, numbersPerByte)
}

func (t *Size) AddNeuron(weights int) error {
	t.nodes, t.numbers = t.nodes+1, t.numbers+weights
	if err := Within("neurons", t.nodes, maxNeurons); err != nil {
		return err
	}
	return Within("connections between neurons", t.numbers, MaxWeights)
}
