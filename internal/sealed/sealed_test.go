package sealed_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hedgerow"
	"hedgerow/internal/engine"
	"hedgerow/internal/model"
	"hedgerow/internal/sealed"

	"hedgerow/internal/local"
	"hedgerow/jobs"
	"hedgerow/storage"
)

func TestRunGivesTheModelsScores(t *testing.T) {
	large := newWorld(5, 2, 1).growTrees(2, 5)
	for _, tree := range large.Trees {
		for _, leaf := range tree.Leaves {
			leaf[0] *= 1e7
		}
	}
	for name, tt := range map[string]struct {
		world   *world
		rows    int
		backend string
	}{
		"two blocks":                     {newWorld(1, 3, 1).growTrees(3, 7), blockRows + 50, ""},
		"classes, and one with no trees": {newWorld(2, 3, 4).growTrees(3, 5), 500, ""},
		"vector leaves":                  {newWorld(3, 3, 3).grow(0, 3, 6, func(int) int { return 0 }).grow(1, 2, 0, nil), 500, ""},
		"a path of 20":                   {newWorld(4, 3, 1).grow(0, 1, 20, func(leaves int) int { return leaves - 1 }), 2000, ""},
		"large scores on Lattigo":        {large, 500, "lattigo"},
		"one row":                        {newWorld(6, 3, 1).growTrees(3, 7), 1, ""},
		"no trees":                       {newWorld(6, 1, 1), 3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d, rows := newDeal(t, tt.world), tt.world.rows(tt.rows)
			var scores bytes.Buffer
			options := hedgerow.RunOptions{Key: d.key, Compute: hedgerow.Compute{Backend: tt.backend}}
			check(t, second(hedgerow.Run(t.Context(), d.sealed, d.table(rows), hedgerow.Output{To: &scores, Raw: true}, options)))
			d.checkScores(t, rows, scores.String())
		})
	}
}

func TestLeavesThatCancelRaiseThePrecision(t *testing.T) {
	w := newWorld(12, 2, 1).growTrees(1, 3)
	for _, sign := range []float64{300, -300} {
		w.Trees = append(w.Trees, model.Tree{Splits: []model.Split{{Cuts: []float64{0}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{sign}, {-sign}}})
	}
	d, rows := newDeal(t, w), w.rows(blockRows)
	if bits := must(sealed.Open(t.Context(), must(storage.Open(d.at("sealed"))))).Schema.Public.Profile.Precision; bits <= 36 {
		t.Errorf("the precision is %d bits", bits)
	}
	d.encrypt(rows, "dataset")
	check(t, d.score("dataset", "result", hedgerow.ScoreOptions{}))
	w.checkScores(t, rows, d.decrypt("result", true))
}

func TestOneSealServesManyDatasets(t *testing.T) {
	w := newWorld(7, 2, 2).growTrees(2, 3)
	w.Link = model.Link{Name: "softmax", Task: model.MultiClass, Classes: []string{"healthy", "at_risk"}}
	d := newDeal(t, w)
	for _, night := range []string{"monday", "tuesday"} {
		rows := w.rows(100)
		d.encrypt(rows, night)
		check(t, d.score(night, night+"-result", hedgerow.ScoreOptions{DeleteDataset: true}))
		w.checkScores(t, rows, d.decrypt(night+"-result", true))
		if scores := d.decrypt(night+"-result", false); !strings.Contains(scores, "healthy") && !strings.Contains(scores, "at_risk") {
			t.Errorf("the scores have no class labels: %.80s", scores)
		}
		check(t, second(hedgerow.Assist(t.Context(), d.key, d.at(night), d.at(night+"-result"), hedgerow.AssistOptions{})))
	}
}

// awaitQuestions starts a job that nobody assists, and returns once it says so.
func (d *deal) awaitQuestions(dataset, result string) (done <-chan error) {
	ended, waiting := make(chan error, 1), make(chan struct{}, 1)
	go func() {
		ended <- second(hedgerow.Score(d.Context(), d.sealed, d.at(dataset), d.at(result), hedgerow.ScoreOptions{Progress: func(p hedgerow.Progress) {
			if strings.Contains(p.Trouble, "hedgerow assist") && len(waiting) == 0 {
				waiting <- struct{}{}
			}
		}}))
	}()
	select {
	case <-waiting:
	case err := <-ended:
		d.Fatalf("the job ended unassisted: %v", err)
	}
	return ended
}

func (d *deal) exchanged(kind string) []string {
	return must(filepath.Glob(d.at("dataset/exchange/*/*/*/" + kind + "/0*")))
}

func flipByte(t *testing.T, file string) {
	data := must(os.ReadFile(file))
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(file, data, 0o600))
}

func TestAssistAnswersOnlyItsJobAndSoundQuestions(t *testing.T) {
	d := newDeal(t, newWorld(8, 2, 1).growTrees(1, 3))
	rows := d.rows(100)
	d.encrypt(rows, "dataset")
	done := d.awaitQuestions("dataset", "result")

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	looks := 0
	_, err := hedgerow.Assist(ctx, d.key, d.at("dataset"), d.at("another"), hedgerow.AssistOptions{Progress: func(hedgerow.Progress) {
		if looks++; looks == 3 {
			stop()
		}
	}})
	if answers := d.exchanged("answers"); !errors.Is(err, context.Canceled) || len(answers) > 0 {
		t.Fatalf("another job's assistant ended with %v, and wrote %v", err, answers)
	}

	flipByte(t, d.exchanged("questions")[0])
	check(t, second(hedgerow.Assist(t.Context(), d.key, d.at("dataset"), d.at("result"), hedgerow.AssistOptions{})))
	check(t, <-done)
	d.checkScores(t, rows, d.decrypt("result", true))
	if left := append(d.exchanged("questions"), d.exchanged("answers")...); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRefusals(t *testing.T) {
	d, ctx := newDeal(t, newWorld(9, 1, 1).growTrees(1, 3)), t.Context()
	rows, stranger := d.rows(10), must(hedgerow.GenerateKey())
	d.encrypt(rows, "dataset")
	encrypt := func(s *hedgerow.Schema, key *hedgerow.Key, o hedgerow.EncryptOptions) error {
		return second(hedgerow.Encrypt(ctx, s, key, d.table(rows), d.at("other"), o))
	}
	score := func(m *hedgerow.Model, result string) error {
		return second(hedgerow.Score(ctx, m, d.at("dataset"), d.at(result), hedgerow.ScoreOptions{}))
	}
	refused(t, second(hedgerow.Seal(ctx, d.open(), d.key, d.at("other"), hedgerow.SealOptions{})), hedgerow.ErrUsage, "locate the split points")
	refused(t, second(hedgerow.Seal(ctx, d.open(), d.key, d.at("sealed"), disclosed)), hedgerow.ErrExists, "already holds")
	refused(t, encrypt(d.schema, stranger, hedgerow.EncryptOptions{}), hedgerow.ErrWrongKey, d.key.Fingerprint())
	refused(t, encrypt(d.schema, d.key, hedgerow.EncryptOptions{Recipients: []string{stranger.Recipient()}}), hedgerow.ErrUsage, "recipient")
	refused(t, encrypt(d.schema, d.key, hedgerow.EncryptOptions{Float32: true}), hedgerow.ErrUsage, "fixed")
	refused(t, second(hedgerow.Assist(ctx, stranger, d.at("dataset"), d.at("result"), hedgerow.AssistOptions{})), hedgerow.ErrWrongKey, "wrong key")
	refused(t, second(hedgerow.Run(ctx, d.sealed, d.table(rows), hedgerow.Output{}, hedgerow.RunOptions{})), hedgerow.ErrUsage, "key")
	refused(t, score(d.open(), "result"), hedgerow.ErrMismatch, `the mode "sealed"`)
	refused(t, score(d.sealed, "sealed/result"), hedgerow.ErrDenied, "overlaps")

	typed := must(hedgerow.Seal(ctx, d.open(), d.key, d.at("typed"), hedgerow.SealOptions{DiscloseThresholds: true, Types: []byte(`{"*": "uint8"}`)}))
	refused(t, encrypt(must(typed.Schema(hedgerow.SchemaOptions{})), d.key, hedgerow.EncryptOptions{}), hedgerow.ErrBadInput, "uint8")
	refused(t, score(typed, "result"), hedgerow.ErrMismatch, "not encrypted for this sealed model")
	refused(t, typed.Check(d.schema), hedgerow.ErrMismatch, "schema of its own")

	flipByte(t, d.at("sealed/thresholds/0000000"))
	refused(t, score(d.sealed, "result"), hedgerow.ErrDamaged, d.at("sealed"))
	check(t, os.Truncate(d.at("sealed/leaves/0000000"), 1000))
	refused(t, score(d.sealed, "result"), hedgerow.ErrDamaged, "cut short")
	for _, name := range []string{"other", "result"} {
		if left, _ := os.ReadDir(d.at(name)); len(left) > 0 {
			t.Errorf("a refusal left %v in %s", left, name)
		}
	}
}

func TestAJobReadsASealedModelOnlyFromAnAllowedLocation(t *testing.T) {
	d := newDeal(t, newWorld(13, 1, 1).growTrees(1, 1))
	d.encrypt(d.rows(1), "dataset")
	cluster := must(local.StartCluster(t.Context(), local.ClusterConfig{Engine: engine.Engine{}, Allow: []string{d.at("dataset"), d.at("result")}}))
	defer cluster.Close()
	header := must(sealed.Open(t.Context(), must(storage.Open(d.at("sealed"))))).Header
	_, err := cluster.Client.Submit(t.Context(), header.Encode(), jobs.Spec{Dataset: d.at("dataset"), Result: d.at("result")})
	refused(t, err, hedgerow.ErrDenied, "outside the locations")
}

func FuzzParseSchema(f *testing.F) {
	f.Add([]byte(`{"hedgerow": "sealed schema", "version": 1, "id": "a", "secret": "AA==",
		"schema": {"mode": "sealed", "named": true, "profile": {"depth": 32, "precision": 36}, "features": [{"name": "f"}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := sealed.ParseSchema(data)
		if s == nil || err != nil {
			return
		}
		if again := must(sealed.ParseSchema(s.Encode())); !bytes.Equal(again.Encode(), s.Encode()) {
			t.Error("the schema changed on its way through a file")
		}
	})
}
