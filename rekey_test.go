package hedgerow_test

import (
	"bytes"
	"testing"

	"hedgerow"
)

func TestRekeyMovesResultsOfFormatOne(t *testing.T) {
	for folder, model := range map[string]string{"exact": "stump.txt", "network": "line.txt", "sealed-job": "sealed"} {
		d := thaw(t, folder, model)
		want, old, next := must(d.decrypt()), d.key, must(hedgerow.GenerateKey())
		must(hedgerow.Rekey(t.Context(), old, next, d.result, hedgerow.RekeyOptions{}))
		_, err := d.decrypt()
		d.refused("the old key", err, hedgerow.ErrWrongKey)
		if d.key = next; must(d.decrypt()) != want {
			t.Errorf("%s: the scores changed with the key", folder)
		}
		insist := hedgerow.DecryptOptions{Fingerprints: []string{d.model.Fingerprint()}}
		_, err = hedgerow.Decrypt(t.Context(), next, d.result, hedgerow.Output{To: &bytes.Buffer{}}, insist)
		d.refused("a result that names no model", err, hedgerow.ErrMismatch)
	}
}
