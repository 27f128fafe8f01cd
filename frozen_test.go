package hedgerow_test

import (
	"bytes"
	"flag"
	"os"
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
