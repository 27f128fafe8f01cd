package hedgerow_test

import (
	"bytes"
	"os"
	"testing"

	"hedgerow"
	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

// smallThinRows fill a block of the ring that these tests lift on.
const smallThinRows = 1 << 13

func newThinDeal(t *testing.T) *deal {
	t.Cleanup(layout.SetThinRing(ckks.DeriveInsecure))
	d := newDeal(t)
	d.upload = "thin"
	return d
}

func TestThinUploadIsScoredAndMended(t *testing.T) {
	d, rows := newThinDeal(t), smallThinRows+5
	text := rowsText(rows)
	must(d.encrypt(text))
	for _, name := range []string{"/keys", "/columns/0000001/00000"} {
		stored := must(os.ReadFile(d.dataset + name))
		stored[len(stored)-100] ^= 1
		if err := os.WriteFile(d.dataset+name, stored, 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := d.score()
		d.refused(name, err, hedgerow.ErrDamaged)
		must(d.encrypt(text))
		if fresh := must(os.ReadFile(d.dataset + name)); bytes.Equal(fresh[32:64], stored[32:64]) {
			t.Errorf("%s was mended with the same seed", name)
		}
	}
	must(d.score())
	checkScores(t, must(d.decrypt()), rows, 50)
}

func TestThinUploadNeedsTheSchemasLeave(t *testing.T) {
	d := newThinDeal(t)
	var stored bytes.Buffer
	must(d.schema.WriteTo(&stored))
	d.schema = must(hedgerow.ReadSchema(bytes.NewReader(bytes.Replace(stored.Bytes(), []byte(`"thin": true`), []byte(`"thin": false`), 1))))
	_, err := d.encrypt(rowsText(5))
	d.refused("a thin upload", err, hedgerow.ErrUnsupported)
}
