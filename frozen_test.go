package hedgerow_test

import (
	"bytes"
	"flag"
	"os"
	"sync"
	"testing"

	"hedgerow"
)

var freeze = flag.Bool("freeze", false, "write "+frozen+" anew, which is right only before a format's first release")

const frozen = "testdata/format1"

// The files in frozen were written once. Every later Hedgerow must score and decrypt them.
func TestFormatOneStillOpens(t *testing.T) {
	const rows = 60
	d := newDeal(t)
	scratch := d.result
	d.dataset, d.result = frozen+"/dataset", frozen+"/result"
	if *freeze {
		var key bytes.Buffer
		must(d.key.WriteTo(&key))
		d.schema = must(d.model.Schema(hedgerow.SchemaOptions{DiscloseThresholds: true})) // the smallest
		os.RemoveAll(d.dataset)
		os.RemoveAll(d.result)
		must(d.encrypt(rowsText(rows)))
		must(d.score())
		if err := os.WriteFile(frozen+"/test-only.key", key.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d.key = must(hedgerow.ReadKey(bytes.NewReader(must(os.ReadFile(frozen + "/test-only.key")))))
	checkScores(t, must(d.decrypt()), rows, 50)
	d.result = scratch
	must(d.score())
	checkScores(t, must(d.decrypt()), rows, 50)
}

// A sealed dataset has an ordinary one's format, so only the model and a result are kept.
func TestSealedFormatOneStillOpens(t *testing.T) {
	const rows, location = 60, frozen + "/sealed"
	d := newDeal(t)
	d.key, d.result = must(hedgerow.ReadKey(bytes.NewReader(must(os.ReadFile(frozen+"/test-only.key"))))), frozen+"/sealed-result"
	if *freeze {
		os.RemoveAll(location)
		os.RemoveAll(d.result)
		sealed := must(hedgerow.Seal(t.Context(), d.model, d.key, location, hedgerow.SealOptions{DiscloseThresholds: true}))
		d.schema = must(sealed.Schema(hedgerow.SchemaOptions{}))
		must(d.encrypt(rowsText(rows)))
		var cloud sync.WaitGroup
		cloud.Go(func() { must(hedgerow.Score(t.Context(), sealed, d.dataset, d.result, hedgerow.ScoreOptions{})) })
		must(hedgerow.Assist(t.Context(), d.key, d.dataset, d.result, hedgerow.AssistOptions{}))
		cloud.Wait()
	}
	checkScores(t, must(d.decrypt()), rows, 50)
	var scores bytes.Buffer
	must(hedgerow.Run(t.Context(), must(hedgerow.OpenSealed(t.Context(), location)), tableOf(rowsText(rows)), hedgerow.Output{To: &scores}, hedgerow.RunOptions{Key: d.key}))
	checkScores(t, scores.String(), rows, 50)
}
