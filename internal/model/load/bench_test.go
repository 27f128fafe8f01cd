package load

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const benchTrees, benchSplits, benchFeatures = 10_000, 31, 20

func joined(n int, separator string, value func(i int) any) string {
	words := make([]string, n)
	for i := range words {
		words[i] = fmt.Sprint(value(i))
	}
	return strings.Join(words, separator)
}

// largeFiles writes 10,000 full trees of 32 leaves in the forms of LightGBM and XGBoost.
func largeFiles() (lightgbm, xgboost []byte) {
	rng := rand.New(rand.NewPCG(1, 2))
	real := func(int) any { return rng.NormFloat64() }
	feature := func(int) any { return rng.IntN(benchFeatures) }
	zero := func(int) any { return 0 }
	child := func(side int, numberLeaves bool) func(int) any {
		return func(i int) any {
			switch at := 2*i + side; {
			case i >= benchSplits:
				return -1
			case numberLeaves && at >= benchSplits:
				return ^(at - benchSplits)
			default:
				return at
			}
		}
	}
	const splits, nodes = benchSplits, 2*benchSplits + 1
	lightgbm = fmt.Appendf(nil, "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=%d\nfeature_infos=%s\n%s\nend of trees",
		benchFeatures-1, strings.Repeat("[-4:4] ", benchFeatures), joined(benchTrees, "\n", func(i int) any {
			return fmt.Sprintf("Tree=%d\nnum_leaves=%d\nsplit_feature=%s\nthreshold=%s\ndecision_type=%s\nleft_child=%s\nright_child=%s\nleaf_value=%s",
				i, splits+1, joined(splits, " ", feature), joined(splits, " ", real), joined(splits, " ", zero),
				joined(splits, " ", child(1, true)), joined(splits, " ", child(2, true)), joined(splits+1, " ", real))
		}))
	xgboost = fmt.Appendf(nil, `{"version":[3,4],"learner":{"objective":{"name":"reg:squarederror"},
		"learner_model_param":{"base_score":"0","num_feature":"%d"},"gradient_booster":{"name":"gbtree","model":{"tree_info":[%s],"trees":[%s]}}}}`,
		benchFeatures, joined(benchTrees, ",", zero), joined(benchTrees, ",", func(int) any {
			return fmt.Sprintf(`{"left_children":[%s],"right_children":[%s],"split_indices":[%s],"split_conditions":[%s],"base_weights":[%[4]s],"default_left":[%s]}`,
				joined(nodes, ",", child(1, false)), joined(nodes, ",", child(2, false)), joined(nodes, ",", feature),
				joined(nodes, ",", real), joined(nodes, ",", zero))
		}))
	return lightgbm, xgboost
}

func BenchmarkRead10000Trees(b *testing.B) {
	lightgbm, xgboost := largeFiles()
	flat := mustRead(b, lightgbm, Options{}).Encode()
	for i, data := range [][]byte{lightgbm, xgboost, flat} {
		b.Run([]string{"lightgbm", "xgboost", "flat"}[i], func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				mustRead(b, data, Options{})
			}
		})
	}
}

func BenchmarkPredict100Trees(b *testing.B) {
	lightgbm, _ := largeFiles()
	m := mustRead(b, lightgbm, Options{Trees: 100})
	rng := rand.New(rand.NewPCG(3, 4))
	cells, raw := make([]float64, 4096+benchFeatures), make([]float64, 1)
	for i := range cells {
		cells[i] = rng.NormFloat64()
	}
	for i := 0; b.Loop(); i++ {
		m.Predict(cells[i%4096:], raw)
	}
}
