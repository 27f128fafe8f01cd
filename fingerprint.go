package hedgerow

import (
	"cmp"
	"regexp"
	"strings"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/problem"
)

// Fingerprint is the model's short public name, which its results carry: the first
// 16 hexadecimal digits of the SHA-256 of what [Model.WriteTo] writes, or of a sealed model's header.
func (m *Model) Fingerprint() string { return m.provenance().Model }

func (m *Model) provenance() dataset.Provenance {
	if plain, err := m.model.plain(); err == nil {
		return plain.Provenance()
	}
	header, _ := m.model.submission(engine.Terms{}) // only terms can be refused
	return dataset.Provenance{Model: engine.Fingerprint(header.File)}
}

// by returns the summary with the model that did the scoring.
func (s Summary) by(p dataset.Provenance) Summary {
	s.Model, s.Models = p.Model, p.Models
	return s
}

var fingerprintForm = regexp.MustCompile(`^[0-9a-fA-F]{16}$`)

// checkFingerprints refuses a result that does not name each of the wanted models.
func checkFingerprints(r *dataset.Result, wanted []string) error {
	for _, fingerprint := range wanted {
		switch {
		case !fingerprintForm.MatchString(fingerprint):
			return problem.New(problem.Usage, "%.40q is not a model's fingerprint", fingerprint).Hint("give the 16 digits that hedgerow inspect MODEL prints")
		case !r.Has(strings.ToLower(fingerprint)):
			return problem.New(problem.Mismatch, "%s was scored by model %s, not by %s", r.Store.Location(), cmp.Or(r.Model, "unknown (an earlier release wrote it)"), fingerprint).
				Hint("ask the model's owner to score the dataset with the model that you expect")
		}
	}
	return nil
}
