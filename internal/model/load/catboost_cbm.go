package load

import (
	"bytes"
	"cmp"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// A .cbm file is its magic, a FlatBuffer that holds the trees, and then a count and a FlatBuffer for each table of counters.
// Each FlatBuffer follows its size.
const cbmMagic, cbmVersion = "CBM1", "FlabuffersModel_v1" // as CatBoost spells it

// The fields of the tables in CatBoost's schemas, as far as they are read.
const (
	coreVersion, coreTrees, coreInfo = 0, 1, 2
	infoKey, infoValue               = 0, 1

	treesOutputs, treesSplits, treesSizes, treesStarts         = 0, 1, 2, 3
	treesCategorical, treesNumeric, treesOneHot, treesCounters = 4, 5, 6, 7
	treesLeaves, treesSteps, treesNodeLeaves                   = 8, 10, 11
	treesText, treesScale, treesBias, treesBiases              = 12, 14, 15, 16
	treesCovers, treesEmbedding                                = 9, 18

	numericHasNaNs, numericIndex, numericColumn, numericBorders, numericName, numericNaNs = 0, 1, 2, 3, 4, 5
	categoricalIndex, categoricalColumn, categoricalName                                  = 0, 1, 2
	oneHotIndex, oneHotValues                                                             = 0, 1

	counterFormula, counterBorders                                                              = 0, 1
	formulaBase, formulaClass, formulaPriorCount, formulaPriorTotal, formulaShift, formulaScale = 0, 1, 2, 3, 4, 5
	baseElements, baseType, baseTarget                                                          = 0, 1, 2
	elementsCategorical, elementsNumeric, elementsOneHot                                        = 0, 1, 2
	countsBase, countsBuckets, countsValues, countsTotal, countsClasses                         = 0, 1, 2, 3, 4
)

// These list the values of CatBoost's enumerations, in order.
var (
	cbmNaNs         = []string{"AsIs", "AsFalse", nansAbove}
	cbmCounterTypes = []string{aboveClass, inClass, meanClass, meanTarget, occurrences, frequency}
)

func nameOf(names []string, number byte) string {
	if int(number) >= len(names) {
		return "unknown"
	}
	return names[number]
}

func isCBM(data []byte) bool { return bytes.HasPrefix(data, []byte(cbmMagic)) }

// readCBM imports CatBoost's binary file, by way of what its JSON holds.
func readCBM(data []byte, opts Options) (*model.Model, error) {
	buffer := &flatBuffer{budget: rereads * len(data)}
	first, rest := buffer.sized(data[len(cbmMagic):])
	core := buffer.tableAt(first, 0)
	if version := core.bytes(coreVersion); buffer.err == nil && string(version) != cbmVersion {
		return nil, modelfile.Unsupported("CatBoost's binary format %.40q", version).Hint(`save the model with model.save_model("model.json", format="json")`)
	}
	stored := core.table(coreTrees)
	f := catboostFile{Features: cbmFeatures(stored)}
	infoErr := f.Info.fromCBM(core)
	if len(f.Features.Counters) > 0 {
		f.tables = cbmTables(buffer, rest)
	}
	trees := cbmTrees{
		splits: flatInt.list(stored, treesSplits), sizes: flatInt.list(stored, treesSizes), starts: flatInt.list(stored, treesStarts),
		leaves: flatFloat64.list(stored, treesLeaves), steps: cbmStep.list(stored, treesSteps), nodeLeaves: flatInt.list(stored, treesNodeLeaves),
		covers: flatFloat64.list(stored, treesCovers),
	}
	outputs, bias := flatInt.field(stored, treesOutputs, 0), flatFloat64.list(stored, treesBiases)
	scale, loneBias := flatFloat64.field(stored, treesScale, 1), flatFloat64.field(stored, treesBias, 0)
	if err := cmp.Or(buffer.err, infoErr, modelfile.CheckShape(1, outputs)); err != nil {
		return nil, err
	}
	if len(bias) == 0 {
		bias = slices.Repeat([]float64{loneBias}, outputs)
	}
	if len(bias) != outputs {
		return nil, modelfile.Damaged("it has %d biases for %d outputs", len(bias), outputs)
	}
	f.ScaleAndBias = []numbers[float64]{{scale}, bias}
	return f.build(opts, trees.addTo)
}

func cbmFeatures(stored flatTable) *catboostFeatures {
	nothing := func(flatTable) struct{} { return struct{}{} }
	oneHot := map[int][]int{}
	flatTables(stored, treesOneHot, func(t flatTable) struct{} {
		oneHot[flatInt.field(t, oneHotIndex, -1)] = flatInt.list(t, oneHotValues)
		return struct{}{}
	})
	return &catboostFeatures{
		Numeric: flatTables(stored, treesNumeric, func(t flatTable) catboostFeature {
			return catboostFeature{
				Name: string(t.bytes(numericName)), Index: flatInt.field(t, numericIndex, -1), Column: flatInt.field(t, numericColumn, -1),
				HasNaNs: flatByte.field(t, numericHasNaNs, 0) != 0, NaNs: nameOf(cbmNaNs, flatByte.field(t, numericNaNs, 0)),
				Borders: flatFloat32.list(t, numericBorders),
			}
		}),
		Categorical: flatTables(stored, treesCategorical, func(t flatTable) catboostFeature {
			index := flatInt.field(t, categoricalIndex, -1)
			return catboostFeature{Name: string(t.bytes(categoricalName)), Index: index, Column: flatInt.field(t, categoricalColumn, -1), OneHot: oneHot[index]}
		}),
		Counters: flatTables(stored, treesCounters, func(t flatTable) catboostCounter {
			formula := t.table(counterFormula)
			return catboostCounter{
				counterBase: cbmBase(formula.table(formulaBase)), Borders: flatFloat32.list(t, counterBorders),
				Class:      flatInt.field(formula, formulaClass, 0),
				PriorCount: flatFloat32.field(formula, formulaPriorCount, 0), PriorTotal: flatFloat32.field(formula, formulaPriorTotal, 1),
				Shift: flatFloat32.field(formula, formulaShift, 0), Scale: flatFloat32.field(formula, formulaScale, 1),
			}
		}),
		Text: flatTables(stored, treesText, nothing), Embedding: flatTables(stored, treesEmbedding, nothing),
	}
}

var (
	cbmCategorical = flatKind[catboostElement]{4, func(b []byte) catboostElement {
		return catboostElement{Kind: wholeColumn, catboostTest: catboostTest{Categorical: flatInt.get(b)}}
	}}
	cbmBorder = flatKind[catboostElement]{8, func(b []byte) catboostElement {
		return catboostElement{Kind: borderTest, catboostTest: catboostTest{Numeric: flatInt.get(b), Border: flatFloat32.get(b[4:])}}
	}}
	cbmOneHot = flatKind[catboostElement]{8, func(b []byte) catboostElement {
		return catboostElement{Kind: oneHotTest, catboostTest: catboostTest{Categorical: flatInt.get(b), Hash: flatInt.get(b[4:])}}
	}}
	cbmBucket = flatKind[counterEntry]{12, func(b []byte) counterEntry {
		return counterEntry{key: flatbuffers.GetUint64(b), row: flatInt.get(b[8:])}
	}}
	cbmCount = flatKind[float64]{4, func(b []byte) float64 { return float64(flatInt.get(b)) }}
	cbmStep  = flatKind[[2]uint16]{4, func(b []byte) [2]uint16 { return [2]uint16{flatbuffers.GetUint16(b), flatbuffers.GetUint16(b[2:])} }}
)

func cbmBase(t flatTable) counterBase {
	elements := t.table(baseElements)
	return counterBase{
		Type: nameOf(cbmCounterTypes, flatByte.field(t, baseType, 0)), target: flatInt.field(t, baseTarget, 0),
		Elements: slices.Concat(cbmCategorical.list(elements, elementsCategorical), cbmBorder.list(elements, elementsNumeric), cbmOneHot.list(elements, elementsOneHot)),
	}
}

func cbmTables(buffer *flatBuffer, data []byte) (tables []*counterTable) {
	count := buffer.uint32At(data, 0)
	if buffer.err != nil {
		return nil
	}
	buffer.err, data = modelfile.Within("tables of counters", int(count), modelfile.MaxFeatures), data[flatbuffers.SizeUint32:]
	for ; count > 0 && buffer.err == nil; count-- {
		var part []byte
		part, data = buffer.sized(data)
		stored := buffer.tableAt(part, 0)
		values := stored.bytes(countsValues)
		t := &counterTable{
			counterBase: cbmBase(stored.table(countsBase)), entries: cbmBucket.each(stored.bytes(countsBuckets)),
			counts: cbmCount.each(values), width: flatInt.field(stored, countsClasses, 0), total: flatInt.field(stored, countsTotal, 0),
		}
		switch t.Type {
		case occurrences, frequency:
			t.width = 1
		case meanClass, meanTarget: // a row is a sum, which is a float, and a count
			t.width = 2
			for i := 0; i < len(t.counts); i += 2 {
				t.counts[i] = float64(flatFloat32.get(values[int64(i)*flatFloat32.size:]))
			}
		}
		tables = append(tables, t)
	}
	return tables
}

// fromCBM reads the texts that JSON has under model_info.
func (info *catboostInfo) fromCBM(core flatTable) error {
	return cmp.Or(flatTables(core, coreInfo, func(entry flatTable) error {
		key, value := entry.bytes(infoKey), entry.bytes(infoValue)
		if len(value) == 0 {
			return nil
		}
		switch string(key) {
		case "params":
			return decodeJSON(value, &info.Params)
		case "class_params":
			return decodeJSON(value, &info.Classes)
		case "binclass_probability_threshold":
			return decodeJSON(value, &info.Threshold)
		case "loss_function":
			info.SummedLoss = string(value)
		}
		return nil
	})...)
}

// cbmTrees holds the lists that all the trees share. A tree has a run of the splits.
type cbmTrees struct {
	splits, sizes, starts []int
	leaves, covers        []float64
	// Trees that are not oblivious have two more things for each split. Steps are how far on its children are,
	// or 0 for a child that is the split's own leaf. NodeLeaves are where that leaf's values start.
	steps      [][2]uint16
	nodeLeaves []int
}

func (t *cbmTrees) addTo(c *catboostImport) (count int, err error) {
	nested := len(t.steps) > 0
	if len(t.starts) != len(t.sizes) || nested && !modelfile.AllEqual(len(t.splits), len(t.steps), len(t.nodeLeaves)) {
		return 0, modelfile.Damaged("the lists that make up its trees differ in length")
	}
	for i, start := range t.starts {
		size := t.sizes[i]
		switch {
		case start < 0 || size < 0 || size > len(t.splits)-start:
			err = modelfile.Damaged("tree %d has splits that the file lacks", i)
		case nested:
			err = t.addNested(c, start, size)
		default:
			err = t.addOblivious(c, i, t.splits[start:start+size])
		}
		if err != nil {
			return 0, err
		}
	}
	return len(t.starts), nil
}

// addOblivious takes the tree's values from the front of the leaves.
func (t *cbmTrees) addOblivious(c *catboostImport, index int, splits []int) error {
	tree := catboostOblivious{Splits: make([]catboostSplit, len(splits))}
	for i, number := range splits {
		tree.Splits[i].Number = &number
	}
	values := min(c.Outputs()<<min(len(splits), maxObliviousDepth), len(t.leaves))
	tree.Leaves, t.leaves = t.leaves[:values], t.leaves[values:]
	covers := min(values/c.Outputs(), len(t.covers))
	tree.Covers, t.covers = t.covers[:covers], t.covers[covers:]
	return c.addOblivious(index, &tree)
}

// addNested numbers a tree's splits from 0, and their own leaves from size.
func (t *cbmTrees) addNested(c *catboostImport, start, size int) error {
	return c.AddTree(0, 0, 2*size, func(id int) (assemble.Node, error) {
		node := id % size
		if step := t.steps[start+node]; id < size && step != [2]uint16{} {
			child := func(step uint16) int {
				switch {
				case step == 0:
					return size + node
				case node+int(step) >= size:
					return -1
				}
				return node + int(step)
			}
			return c.split(catboostSplit{Number: &t.splits[start+node]}, child(step[0]), child(step[1]))
		}
		first := t.nodeLeaves[start+node]
		if first < 0 || first > len(t.leaves)-c.Outputs() {
			return assemble.Node{}, modelfile.Damaged("tree %d has a leaf that the file lacks", len(c.Trees))
		}
		return c.leaf(slices.Clone(t.leaves[first:][:c.Outputs()]), assemble.CoverAt(t.covers, first/c.Outputs()))
	})
}
