package schema

// Sealed uploads ranks among a sealed model's cuts, under hashed names. Both owners
// hold the key, and the data owner answers each comparison.
const Sealed Mode = "sealed"

// RankScale is the scale of a sealed column. A tenth of a rank is eight deviations of the noise in a difference.
const RankScale = 1 << 16

// AnswerLevel is the level of the data owner's answers. Undoing their signs costs one.
func (p Profile) AnswerLevel() int { return p.ConditionLevel() + 1 }

// LeafLevel is the level of a sealed model's leaves, each of which multiplies a path's product.
func (p Profile) LeafLevel() int { return p.FlatLevel(2) }

// sealedColumn takes cells that are ranks already. A question needs only the lowest prime.
func sealedColumn(name string) Column {
	return Column{Name: name, Planes: []Plane{{Scale: RankScale}}, Real: func(rank float64) (float64, error) { return rank, nil }}
}
