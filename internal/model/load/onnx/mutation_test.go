package onnx

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

// mutate changes a graph's wiring, which a fuzzer of its bytes seldom does without breaking the protobuf.
func mutate(g *Graph, rng *rand.Rand) {
	n := &g.nodes[rng.IntN(len(g.nodes))]
	names := slices.Sorted(maps.Keys(g.initializers))
	for _, other := range g.nodes {
		names = append(names, other.inputs...)
	}
	pick := func(list []string) string { return append(list, "")[rng.IntN(max(len(list), 1))] }
	switch rng.IntN(5) {
	case 0, 1:
		n.op = pick(slices.Sorted(maps.Keys(pipelineOperators)))
	case 2:
		n.inputs = append(n.inputs[:rng.IntN(len(n.inputs)+1)], pick(names))
	case 3:
		delete(n.attributes, pick(slices.Sorted(maps.Keys(n.attributes))))
	default:
		n.attributes[pick([]string{"axis", "to", "keepdims", "n_targets"})] = attributeValue{ints: []int64{rng.Int64N(14) - 2}}
	}
}

func TestMiswiredGraphsAreReadOrRefused(t *testing.T) {
	pipelines, _ := filepath.Glob("../testdata/pipelines/*.onnx")
	quantised, _ := filepath.Glob("../testdata/quantised/*.onnx")
	rng := rand.New(rand.NewPCG(1, 2))
	for _, path := range slices.Concat(pipelines, quantised) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for range 200 {
			g, err := Decode(data)
			if err != nil {
				t.Fatal(err)
			}
			mutate(g, rng)
			m, err := g.Import(modelfile.Size{FileSize: len(data)})
			if err == nil {
				err = m.Validate(len(data))
			}
			if err != nil && problem.HintOf(err) == "" {
				t.Fatalf("%s: no remedy for %v", path, err)
			}
		}
	}
}
