package engine

import (
	"hedgerow/internal/dataset"
	"hedgerow/jobs"
)

// Fingerprint is the short public name of a model, given its flat file or a sealed one's header.
func Fingerprint(file []byte) string { return jobs.ShortDigest(jobs.Digest(file)) }

// Fingerprint implements [jobs.Engine].
func (Engine) Fingerprint(submitted []byte) string {
	if _, file, err := unwrap(submitted); err == nil {
		return Fingerprint(file)
	}
	return Fingerprint(submitted) // opening the job will say what is wrong
}

// Provenance names the model, and any that were joined to make it.
func (m *Model) Provenance() dataset.Provenance {
	if m.sealed != nil {
		return dataset.Provenance{Model: Fingerprint(m.sealed.Header.Encode())}
	}
	p := dataset.Provenance{Model: Fingerprint(m.Encode())}
	if m.Entrants != nil {
		p.Models = map[string]string{}
	}
	for _, entrant := range m.Entrants {
		p.Models[entrant.Name] = Fingerprint(entrant.Model.Encode())
	}
	return p
}
