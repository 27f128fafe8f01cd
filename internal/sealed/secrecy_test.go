package sealed_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/zeebo/xxh3"

	"hedgerow"
	"hedgerow/coordinator"
	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"

	"hedgerow/internal/model"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// A view is all that the cloud stored or received, by object name or subject.
type view struct {
	sync.Mutex
	seen map[string][][]byte
}

func (v *view) add(name string, data []byte) {
	v.Lock()
	defer v.Unlock()
	v.seen[name] = append(v.seen[name], bytes.Clone(data))
}

func (v *view) addFolder(t *testing.T, folder string) {
	check(t, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			v.add(name, must(os.ReadFile(name)))
		}
		return err
	}))
}

// A watchedStore shows the view each object before it is deleted. The rest are still there at the end.
type watchedStore struct {
	storage.Store
	view *view
}

func (s watchedStore) Delete(ctx context.Context, name string) error {
	if data, err := s.Get(ctx, name, 1<<30); err == nil {
		s.view.add(s.Location()+"/"+name, data)
	}
	return s.Store.Delete(ctx, name)
}

// watchJob scores a dataset on a cluster of the test's own, and returns the cloud's view.
func (d *deal) watchJob() *view {
	v, endpoint := &view{seen: map[string][][]byte{}}, jobs.Endpoint{URL: testserver.StartNATS(d.T, "").URL}
	connect := func(role jobs.Role) *jobs.Conn {
		conn := must(endpoint.Connect(d.Context(), role, nil))
		d.Cleanup(conn.Close)
		return conn
	}
	listener := connect(jobs.Submitter)
	messages := must(listener.SubscribeSync(">"))
	check(d, listener.Flush())
	open := func(location string) (storage.Store, error) {
		return watchedStore{must(storage.Open(location)), v}, nil
	}
	ctx, stop := context.WithCancel(d.Context())
	var cloud sync.WaitGroup
	coordinating := coordinator.Config{Conn: connect(jobs.CoordinatorRole), Engine: engine.Engine{}, Work: d.at("work"), Allow: []string{d.folder}, Open: open}
	working := worker.Config{Conn: connect(jobs.WorkerRole), Engine: engine.Engine{}, Open: open}
	cloud.Go(func() { _ = coordinator.Run(ctx, coordinating) })
	cloud.Go(func() { _ = worker.Run(ctx, working) })
	err := d.score("dataset", "result", hedgerow.ScoreOptions{Compute: hedgerow.Compute{Cluster: endpoint}})
	stop()
	cloud.Wait()
	check(d, err)
	check(d, listener.Flush())
	for pending, _, _ := messages.Pending(); pending > 0; pending-- {
		m := must(messages.NextMsg(nats.DefaultTimeout))
		v.add(m.Subject, m.Data)
	}
	v.addFolder(d.T, d.folder)
	return v
}

// secrets spells, in every usual way, all that the model and the table hold.
func (w *world) secrets() (secrets [][]byte) {
	numbers := slices.Clone(w.Base)
	for _, t := range w.Trees {
		numbers = append(numbers, slices.Concat(t.Leaves...)...)
		for _, s := range t.Splits {
			numbers = append(numbers, s.Cuts...)
		}
	}
	for _, x := range numbers {
		// Zero and the like are in any file.
		if text := strconv.FormatFloat(math.Abs(x), 'g', -1, 64); len(text) > 12 && math.Abs(x) < 1e9 {
			bits := math.Float64bits(x)
			secrets = append(secrets, []byte(text[:8]), binary.LittleEndian.AppendUint64(nil, bits), binary.BigEndian.AppendUint64(nil, bits))
		}
	}
	for _, f := range w.Features {
		for _, text := range slices.Concat([]string{f.Name, w.Link.Name, "patient-"}, f.Labels, w.Link.Classes) {
			secrets = append(secrets, []byte(text))
		}
	}
	return secrets
}

func TestTheCloudSeesNothingInTheClear(t *testing.T) {
	w := newWorld(10, 2, 1).growTrees(2, 7)
	w.Link = model.Link{Name: "sigmoid", Task: model.Binary, Classes: []string{"quite_healthy", "much_at_risk"}}
	d, rows, secrets := newDeal(t, w), w.rows(300), w.secrets()
	d.encrypt(rows, "dataset")
	v := d.watchJob()
	w.checkScores(t, rows, d.decrypt("result", true))

	leak := func(data []byte) int {
		return slices.IndexFunc(secrets, func(secret []byte) bool { return bytes.Contains(data, secret) })
	}
	if leak(w.Encode()) < 0 || leak([]byte(w.text(rows))) < 0 {
		t.Fatal("the search misses a model or a table in the clear")
	}
	for name, versions := range v.seen {
		for _, data := range append(versions, []byte(name)) {
			if found := leak(data); found >= 0 {
				t.Errorf("%s holds %q", name, secrets[found])
			}
		}
	}
	for _, part := range []string{"sealed/header", "dataset/columns/", "/questions/", "/answers/", "work/models/", "work/sums/", "result/scores/",
		jobs.QuestionsPrefix, jobs.AnswersPrefix, jobs.ReportSubject, "hedgerow.task."} {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(v.seen)), func(name string) bool { return strings.Contains(name, part) }) {
			t.Errorf("the view has nothing of %s", part)
		}
	}

	m := must(sealed.Open(t.Context(), must(storage.Open(d.at("sealed")))))
	for _, tree := range m.Shapes.Trees {
		if slices.ContainsFunc(tree.Splits, func(s model.Split) bool { return len(s.Cuts) > 0 || s.MissingLeft }) || slices.Max(slices.Concat(tree.Leaves...)) != 0 ||
			slices.Min(slices.Concat(tree.Leaves...)) != 0 {
			t.Errorf("a shape holds more than its shape: %v", tree)
		}
	}
	d.checkCiphertexts(v, m)
}

// checkCiphertexts reads each threshold, leaf and answer as if it were only encoded, which is to say under
// the zero secret. Values in the clear would come out small, and none may repeat another's randomness.
func (d *deal) checkCiphertexts(v *view, m *sealed.Model) {
	data := must(dataset.Open(d.Context(), must(storage.Open(d.at("dataset")))))
	params, profile := data.Layout.Params, data.Layout.Schema.Profile
	zero := bytes.Repeat([]byte{1}, params.Slots())
	onlooker := must(ckks.ParseSecret(params, binary.LittleEndian.AppendUint64(zero, xxh3.Hash(zero))))
	backend := must(must(ckks.ParseKeys(params, data.PublicKeys)).NewBackend(ckks.LattigoBackend))
	evaluator, seeds := backend.NewEvaluator(), map[string]bool{}
	for name, versions := range v.seen {
		array, level, scale := dataset.Array{Owner: m.Schema.ID, Folder: filepath.Base(filepath.Dir(name))}, 0, data.Layout.Scale
		switch array.Folder {
		case "thresholds":
			scale = layout.RankScale
		case "leaves":
			level = profile.LeafLevel()
		case "answers":
			array.Owner, array.Folder, level = data.ID, strings.TrimPrefix(filepath.Dir(name), d.at("dataset")+"/"), profile.AnswerLevel()
		default:
			continue
		}
		_, object, _ := bytes.Cut(versions[0], []byte("\n"))
		for index, stored := range slices.Collect(slices.Chunk(object, params.FreshSize(level))) {
			slots := onlooker.Peek(must(evaluator.Load(stored[:params.FreshSize(0)], 0, array.Tag(index))), scale)
			small := len(slices.DeleteFunc(slots, func(x float64) bool { return math.Abs(x) > 8 }))
			if seed := string(stored[:32]); small > params.Slots()/100 || seeds[seed] {
				d.Errorf("%s: ciphertext %d has %d readable slots, or a used seed", name, index, small)
			} else {
				seeds[seed] = true
			}
		}
	}
	if want := 3*m.Nodes() + 1; len(seeds) != want {
		d.Errorf("%d ciphertexts were checked, want %d", len(seeds), want)
	}
}
