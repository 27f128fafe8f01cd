package owner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/format"

	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// line is a network with the smallest blocks and keys that there are.
const line = `hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"base":[0],"link":{"name":"identity"},"neurons":1}
neuron sum 0 : 0 1
end
`

var lineSchema = sync.OnceValue(func() *layout.Schema {
	sample := make([][]float64, 200)
	for i := range sample {
		sample[i] = []float64{float64(i % 10)}
	}
	return must(must(must(engine.Decode([]byte(line))).WithSample(sample)).Schema(circuit.Options{}))
})

func blockRows() int { return must(lineSchema().WidestLayout()).Params.Slots() }

// encrypt writes a table with a block for each digit of blocks, and tidies up after a failure as the command does.
func encrypt(ctx context.Context, store storage.Store, key *Key, blocks string) error {
	text := "x\n"
	for _, digit := range blocks {
		text += strings.Repeat(string(digit)+"\n", blockRows())
	}
	return encryptSource(ctx, store, key, Source{Data: strings.NewReader(text)})
}

func encryptSource(ctx context.Context, store storage.Store, key *Key, source Source) error {
	in := must(Prepare(ctx, lineSchema(), source))
	defer in.Close()
	w, err := NewWriter(ctx, store, in, key, nil)
	if err != nil {
		return err
	}
	if err = w.Write(ctx, 1, Hooks{}); err != nil {
		w.Abandon(ctx, err)
	}
	return err
}

// scored returns the score of each block's first row, as a digit.
func scored(t *testing.T, store storage.Store, key *Key) (blocks string, err error) {
	ctx, result := t.Context(), must(storage.Open(t.TempDir()))
	scorer, err := engine.Engine{}.OpenScorer(ctx, jobs.Inputs{Model: []byte(line), Dataset: store}, result)
	if err != nil {
		return "", err
	}
	found, err := scorer.Inventory(ctx)
	if err != nil {
		return "", err
	}
	for _, block := range found.Blocks {
		sums, err := scorer.AsEvaluator().Evaluate(ctx, block.Index, scorer.Whole(), jobs.Resources{Threads: 1, Memory: 1 << 30})
		if err == nil {
			err = scorer.Merge(ctx, block, []jobs.Part{scorer.Whole()}, [][]byte{sums})
		}
		if err != nil {
			return "", err
		}
		blocks += fmt.Sprintf("%.0f", must(must(NewReader(ctx, result, key)).Block(ctx, block.Index)).Row(0)[0])
	}
	return blocks, scorer.Finish(ctx)
}

// A stopping store runs meanwhile before one of its writes, as if the writer were stopped there.
type stopping struct {
	storage.Store
	writes    int
	meanwhile func()
}

func (s *stopping) write() {
	if s.writes--; s.writes == -1 {
		s.meanwhile()
	}
}

func (s *stopping) Put(ctx context.Context, name string, data []byte) error {
	s.write()
	return s.Store.Put(ctx, name, data)
}

func (s *stopping) Create(ctx context.Context, name string, data []byte) error {
	s.write()
	return s.Store.Create(ctx, name, data)
}

func (s *stopping) Delete(ctx context.Context, name string) error {
	s.write()
	return s.Store.Delete(ctx, name)
}

// A careless store ignores conditions, as some S3 servers do.
type careless struct{ storage.Store }

func (c careless) Create(ctx context.Context, name string, data []byte) error {
	return c.Put(ctx, name, data)
}

// rivals stops the first table's writer before each of its writes in turn, while the second's runs.
func rivals(t *testing.T, open func() storage.Store, first, second string, check func(store storage.Store, key *Key, firstErr, secondErr error)) {
	key := must(GenerateKey())
	for writes := 0; ; writes++ {
		var secondErr error
		store := open()
		stopped := &stopping{store, writes, func() { secondErr = encrypt(t.Context(), store, key, second) }}
		firstErr := encrypt(t.Context(), stopped, key, first)
		if stopped.writes >= 0 {
			return
		}
		if check(store, key, firstErr, secondErr); t.Failed() {
			t.Fatalf("with %s stopped after %d writes and %s run meanwhile, they gave %v and %v", first, writes, second, firstErr, secondErr)
		}
	}
}

func oneWins(t *testing.T, open func() storage.Store, first, second string) {
	rivals(t, open, first, second, func(store storage.Store, key *Key, firstErr, secondErr error) {
		want, refusal := first, secondErr
		if firstErr != nil {
			want, refusal = second, firstErr
		}
		if firstErr != nil && secondErr != nil || !errors.Is(refusal, problem.Exists) && (first != second || refusal != nil) {
			t.Error("not just one was refused")
		}
		if got, err := scored(t, store, key); got != want || err != nil {
			t.Errorf("the dataset scores as %q, %v, want %s", got, err, want)
		}
	})
}

func folders(t *testing.T) func() storage.Store {
	return func() storage.Store { return must(storage.Open(t.TempDir())) }
}

func TestOneOfTwoWritersIsRefused(t *testing.T) {
	for _, tables := range [][2]string{{"12", "13"}, {"1", "12"}, {"12", "1"}, {"1", "2"}, {"12", "12"}} {
		oneWins(t, folders(t), tables[0], tables[1])
	}
}

func TestOneOfTwoWritersIsRefusedOnS3(t *testing.T) {
	s3 := testserver.SharedS3(t)
	testserver.Setenv(t, s3.Env()...)
	bucket := must(storage.Open(s3.Bucket(t)))
	oneWins(t, func() storage.Store { return storage.Sub(bucket, randomID()) }, "12", "13")
}

func TestMixtureNeverScoresWhereConditionsAreIgnored(t *testing.T) {
	rivals(t, func() storage.Store { return careless{folders(t)()} }, "124", "135", func(store storage.Store, key *Key, _, _ error) {
		if got, err := scored(t, store, key); err == nil && got != "124" && got != "135" || err != nil && !errors.Is(err, problem.Damaged) {
			t.Errorf("the dataset scores as %q, %v", got, err)
		}
	})
}

func TestStoppedWriterSparesADatasetThatReplacedItsOwn(t *testing.T) {
	key := must(GenerateKey())
	for writes := range 9 {
		store := folders(t)()
		_ = encrypt(t.Context(), &stopping{store, writes, func() {
			check(os.RemoveAll(store.Location()))
			check(encrypt(t.Context(), store, key, "34"))
		}}, key, "12")
		if got, err := scored(t, store, key); got != "34" || err != nil {
			t.Errorf("stopped after %d writes, it left %q, %v", writes, got, err)
		}
	}
}

func files(t *testing.T, store storage.Store) map[string]string {
	all := map[string]string{}
	for _, object := range must(store.List(t.Context(), "")) {
		all[object.Name] = string(must(store.Get(t.Context(), object.Name, object.Size)))
	}
	return all
}

func TestBlocksOfTwoTablesAreDamage(t *testing.T) {
	ctx, key, store, fork := t.Context(), must(GenerateKey()), folders(t)(), folders(t)()
	check(encrypt(ctx, store, key, "124"))
	check(fork.Put(ctx, "header", []byte(files(t, store)["header"])))
	check(encrypt(ctx, fork, key, "135"))
	for _, block := range []string{"0000001", "0000002"} {
		mixed := folders(t)()
		for name, data := range files(t, store) {
			if strings.Contains(name, block) {
				data = files(t, fork)[name]
			}
			check(mixed.Put(ctx, name, []byte(data)))
		}
		if got, err := scored(t, mixed, key); !errors.Is(err, problem.Damaged) {
			t.Errorf("with block %s of another table: %q, %v", block, got, err)
		}
	}
}

func TestEncryptRepairsWhatScoreCallsDamaged(t *testing.T) {
	ctx, key, sound := t.Context(), must(GenerateKey()), folders(t)()
	check(encrypt(ctx, sound, key, "123"))
	flip := func(path string) error {
		data := must(os.ReadFile(path))
		data[len(data)/2] ^= 1
		return os.WriteFile(path, data, 0o666)
	}
	shorten := func(path string) error {
		id := must(dataset.Open(ctx, sound)).ID
		return os.WriteFile(path, format.Encode(format.Manifest, dataset.Manifest{ID: id, Blocks: 2, Rows: 2 * blockRows()}), 0o666)
	}
	for _, tt := range []struct {
		names  string
		damage func(path string) error
	}{
		{"columns/0000001/00000", flip},
		{"columns/0000001/ids", flip},
		{"commits/0000001", flip},
		{"commits/0000001", os.Remove},
		{"commits/0000001 commits/0000002 columns/0000001", os.RemoveAll},
		{"manifest", flip},
		{"manifest", shorten},
	} {
		store := folders(t)()
		check(os.CopyFS(store.Location(), os.DirFS(sound.Location())))
		for name := range strings.FieldsSeq(tt.names) {
			check(tt.damage(filepath.Join(store.Location(), name)))
		}
		if err := encrypt(ctx, store, key, "143"); !errors.Is(err, problem.Exists) {
			t.Errorf("%s: another table gave %v", tt.names, err)
		}
		if _, err := scored(t, store, key); !errors.Is(err, problem.Damaged) {
			t.Errorf("%s: scoring gave %v", tt.names, err)
		}
		check(encrypt(ctx, store, key, "123"))
		if got, err := scored(t, store, key); got != "123" || err != nil {
			t.Errorf("%s: the repaired dataset scores as %q, %v", tt.names, got, err)
		}
		repaired := files(t, store)
		if check(encrypt(ctx, store, key, "123")); !maps.Equal(repaired, files(t, store)) || len(repaired) != len(files(t, sound)) {
			t.Errorf("%s: the repair left more to do", tt.names)
		}
	}
}

func TestShortBlockOfALiveStreamIsRepaired(t *testing.T) {
	ctx, key, store := t.Context(), must(GenerateKey()), folders(t)()
	rows, feed := io.Pipe()
	go func() {
		must(io.WriteString(feed, "x\n1\n"))
		for len(must(store.List(ctx, "commits"))) == 0 {
			time.Sleep(time.Millisecond)
		}
		must(io.WriteString(feed, "2\n"))
		feed.Close()
	}()
	check(encryptSource(ctx, store, key, Source{Data: rows, FlushAfter: time.Millisecond}))
	check(store.Delete(ctx, "commits/0000000"))
	check(encryptSource(ctx, store, key, Source{Data: strings.NewReader("x\n1\n2\n")}))
	if got, err := scored(t, store, key); got != "12" || err != nil {
		t.Errorf("the repaired dataset scores as %q, %v", got, err)
	}
}
