package hedgerow_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"hedgerow"
)

func TestFingerprintIsTheHashOfTheFlatFile(t *testing.T) {
	var flat bytes.Buffer
	m := stump(50)
	must(m.WriteTo(&flat))
	if want := fmt.Sprintf("%.8x", sha256.Sum256(flat.Bytes())); m.Fingerprint() != want || stump(51).Fingerprint() == want {
		t.Errorf("the fingerprints are %s and %s, want only the first to be %s", m.Fingerprint(), stump(51).Fingerprint(), want)
	}
}

func TestJoinedModelsShareTheirConditions(t *testing.T) {
	multiplications := func(m *hedgerow.Model) int {
		o := hedgerow.RunOptions{Encrypt: hedgerow.EncryptOptions{Upload: "wide"}}
		return must(hedgerow.Estimate(t.Context(), m, tableOf(rowsText(101)), o)).Multiplications
	}
	twins := must(hedgerow.Join(hedgerow.NamedModel{Name: "a", Model: stump(50)}, hedgerow.NamedModel{Name: "b", Model: stump(50.5)}))
	if one, both := multiplications(stump(50)), multiplications(twins); both > one+1 {
		t.Errorf("one model takes %d multiplications and two of the same condition %d, want only the second output's more", one, both)
	}
}

// labelled scores 1 for the labels up to a position, and 2 for any other cell.
func labelled(labels string, last int) *hedgerow.Model {
	return must(hedgerow.ReadModel(strings.NewReader(fmt.Sprintf(`hedgerow-model 1
{"features":[{"name":"x","labels":[%s]}],"named":true,"base":[0],"link":{"name":"identity"},"trees":1}
tree 0
split 0 right -1 -2 %d
leaf 1
leaf 2
end
`, labels, last)), hedgerow.ModelOptions{}))
}

func TestNewLabelThatPassedForMissingIsRefused(t *testing.T) {
	d := newDeal(t)
	d.schema, d.model = must(labelled(`"EU","US"`, 0).Schema(hedgerow.SchemaOptions{})), labelled(`"NA","EU","US"`, 1)
	must(d.encrypt("id,x\nr0,EU\nr1,NA\n"))
	// A repair must count the rows of ids that end with flags.
	d.remove(d.dataset + "/commits")
	must(d.encrypt("id,x\nr0,EU\nr1,NA\n"))
	must(d.score())
	_, err := d.decrypt()
	d.refused("NA", err, hedgerow.ErrMismatch)
}

func TestJoinedModelsRevealOnlyScores(t *testing.T) {
	both := must(hedgerow.Join(hedgerow.NamedModel{Name: "a", Model: stump(1)}, hedgerow.NamedModel{Name: "b", Model: stump(2)}))
	if _, err := both.Schema(hedgerow.SchemaOptions{Reveal: "bands"}); err == nil || !strings.Contains(err.Error(), "takes one model") {
		t.Errorf("got %v, want a refusal of several models", err)
	}
}
