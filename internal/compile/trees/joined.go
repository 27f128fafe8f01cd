package trees

import "hedgerow/internal/model"

// joinedMagnitudes probes each of a joined model's entrants by itself, so that
// its scores are held to the same precision as when it is scored alone.
func joinedMagnitudes(m *model.Model) (all []magnitude) {
	for _, entrant := range m.Entrants {
		for _, size := range magnitudes(entrant.Model) {
			size.ordinary = m.JoinedRow(entrant, size.ordinary)
			all = append(all, size)
		}
	}
	return all
}
