package engine_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/format"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// refusalBudget bounds all that a refusal allocates, and so its peak too.
const refusalBudget = 200 << 20

func refusedCheaply(t *testing.T, name string, try func() error) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := try()
	runtime.ReadMemStats(&after)
	used := after.TotalAlloc - before.TotalAlloc
	if problem.HintOf(err) == "" || len(err.Error()) > 1000 || used > refusalBudget {
		t.Errorf("%s: allocated %d MB, and gave %.1000v", name, used/1e6, err)
	}
}

func repeated(entry string, count int) string { return strings.Repeat(entry+",", count-1) + entry }

func numbered(pattern string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(pattern, i)
	}
	return strings.Join(entries, ",")
}

func schemaOf(mode, features string) string {
	return `"mode":"` + mode + `","named":true,"profile":{"depth":32,"precision":36},"features":[` + features + `]`
}

func layoutOf(features, classes string) []byte {
	return []byte(`{"hedgerow":"layout","version":1,"schema":{` + schemaOf("exact", features) + `},"classes":[` + classes + `]}`)
}

// storeOf holds one file, which zeros then extend to a size.
func storeOf(t *testing.T, name string, data []byte, size int64) storage.Store {
	store := must(storage.Open(t.TempDir()))
	if err := store.Put(t.Context(), name, data); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(store.Location(), name), max(size, int64(len(data)))); err != nil {
		t.Fatal(err)
	}
	return store
}

var origin = dataset.Origin{ID: "d", Keys: []string{"k"}}

func TestSwollenLayoutsAreRefusedCheaply(t *testing.T) {
	result := dataset.Result{ID: "r", Origin: origin, Outputs: []dataset.Output{{Scale: 1, Step: 1}}}
	for name, tt := range map[string]struct{ features, classes string }{
		"four million features":    {repeated("{}", 4e6), ""},
		"numbers for features":     {repeated("0", format.MaxEntries), ""},
		"four million labels":      {`{"name":"x","labels":[` + repeated(`""`, 4e6) + `]}`, `"schema"`},
		"the most labels":          {`{"name":"x","labels":[` + numbered(`"%020d"`, format.MaxValues-100) + `]}`, `"schema"`},
		"a million ranges":         {`{"name":"x","ranges":[` + repeated("0", format.MaxValues-100) + `]}`, `"uint8"`},
		"the most, widest columns": {numbered(`{"name":"c%d"}`, layout.MaxFeatures), repeated(`"float64"`, layout.MaxFeatures)},
		"a long name":              {`{"name":"` + strings.Repeat("x", 23<<20) + `"}`, `"schema"`},
	} {
		l := layoutOf(tt.features, tt.classes)
		store := storeOf(t, "header", format.Encode(format.Dataset, origin, l, nil, nil), 0)
		refusedCheaply(t, name, func() error {
			_, err := engine.Engine{}.OpenEvaluator(t.Context(), jobs.Inputs{Model: []byte(twoClasses), Dataset: store}, nil)
			return err
		})
		store = storeOf(t, "header", format.Encode(format.Result, result, l, nil), 0)
		refusedCheaply(t, name+" in a result", func() error {
			r, err := dataset.OpenResult(t.Context(), store)
			if err == nil { // some of these layouts are sound
				_, err = r.Check(t.Context())
			}
			return err
		})
	}
}

func TestSwollenRecordsAreRefusedCheaply(t *testing.T) {
	ctx, l := t.Context(), layoutOf(`{"name":"x"}`, `"uint8"`)
	// start is a record up to a section of so many bytes.
	start := func(record []byte, size uint32) []byte {
		return binary.BigEndian.AppendUint32(record[:len(record)-format.ChecksumSize], size)
	}
	const size = 500 << 20
	for name, header := range map[string][]byte{
		"fields": binary.BigEndian.AppendUint32([]byte(format.Dataset.FirstLine()), size),
		"layout": start(format.Encode(format.Dataset, origin), size),
		"secret": start(format.Encode(format.Dataset, origin, l), size),
		"keys":   start(format.Encode(format.Dataset, origin, l, nil), size),
		"a tail": format.Encode(format.Dataset, origin, l, nil, nil),
	} {
		store := storeOf(t, "header", header, size)
		refusedCheaply(t, name, func() error { return errOf(dataset.Open(ctx, store)) })
	}
	store := storeOf(t, "header", format.Encode(format.Result, map[string][]struct{}{"outputs": make([]struct{}, 1e6)}, l, nil), 0)
	refusedCheaply(t, "outputs", func() error { return errOf(dataset.OpenResult(ctx, store)) })

	d := dataset.Dataset{Store: storeOf(t, "columns/0000000/ids", start(format.Encode(format.IDs, struct{}{}), 250<<20), 251<<20)}
	refusedCheaply(t, "ids", func() error { return errOf(d.IDs(ctx, &dataset.Commit{})) })

	r := dataset.Result{Origin: dataset.Origin{Layout: must(layout.ParseLayout(l))}, Outputs: make([]dataset.Output, 1200)}
	r.Store = storeOf(t, "scores/0000000", start(format.Encode(format.Scores, struct{}{}), 0), size)
	refusedCheaply(t, "scores", func() error { return errOf(r.Scores(ctx, 0)) })
}

func TestSwollenSchemasAreRefusedCheaply(t *testing.T) {
	text := []byte(`{"hedgerow":"schema","version":1,` + schemaOf("exact", repeated("{}", 4e6)) + `}`)
	refusedCheaply(t, "a schema", func() error { return errOf(layout.Parse(text)) })

	sealedOf := func(features string) []byte {
		return []byte(`{"hedgerow":"sealed schema","version":1,"id":"i","key":"k","schema":{` + schemaOf("sealed", features) + `}}`)
	}
	const heading = "hedgerow-model 1\n" + `{"features":[{"name":"x"}],"base":[0],"trees":1}` + "\ntree 0\n"
	for name, h := range map[string]dataset.SealedHeader{
		"a sealed schema":   {Schema: sealedOf(repeated("{}", 4e6))},
		"shapes' features":  {Shapes: []byte("hedgerow-model 1\n" + `{"features":[` + repeated("{}", 4e6) + "]}\nend\n")},
		"shapes' leaves":    {Shapes: []byte(heading + strings.Repeat("leaf\n", 2e6) + "end\n")},
		"shapes' long leaf": {Shapes: []byte(heading + "leaf" + strings.Repeat(" 0", 8e6) + "\nend\n")},
	} {
		if h.Schema == nil {
			h.Schema = sealedOf(`{"name":"x"}`)
		}
		record := h.Encode()
		refusedCheaply(t, name, func() error { return errOf(sealed.Parse(record)) })
	}
}

func errOf[T any](_ T, err error) error { return err }
