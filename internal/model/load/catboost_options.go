package load

import (
	"maps"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
)

// counterOptions are the kinds of counter that CatBoost was told to train.
type counterOptions struct {
	Simple       libraryList[counterOption]            `json:"simple_ctrs"`
	Combinations libraryList[counterOption]            `json:"combinations_ctrs"`
	PerFeature   map[string]libraryList[counterOption] `json:"per_feature_ctrs"`
}

type counterOption struct {
	Type   string `json:"ctr_type"`
	Target struct {
		Count int    `json:"border_count"`
		Type  string `json:"border_type"`
	} `json:"target_binarization"`
}

// checkJSON refuses counters that differ only in how they bin the target. CatBoost's JSON gives their tables one name, and so keeps only one.
func (o counterOptions) checkJSON() error {
	for _, options := range append(slices.Collect(maps.Values(o.PerFeature)), o.Simple, o.Combinations) {
		byType := map[string]counterOption{}
		for _, option := range options {
			if other, seen := byType[option.Type]; seen && other != option {
				return modelfile.Unsupported("a CatBoost JSON file whose counters bin the target in two ways").Hint("save the model as .cbm, which keeps every counter")
			}
			byType[option.Type] = option
		}
	}
	return nil
}
