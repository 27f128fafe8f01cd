package layout

// RankScale is the scale of a sealed column. A tenth of a rank is eight deviations of the noise in a difference.
const RankScale = 1 << 16

// AnswerLevel is the level of the data owner's answers. Undoing their signs costs one.
func (p Profile) AnswerLevel() int { return p.ConditionLevel() + 1 }

// LeafLevel is the level of a sealed model's leaves, each of which multiplies a path's product.
func (p Profile) LeafLevel() int { return p.FlatLevel(2) }

// sealedBaseBits keeps the first prime full, which blinding needs.
func sealedBaseBits(p Profile) []int { return append([]int{ResultBits}, treeBaseBits(p)[1:]...) }

// sealedColumns take cells that are ranks already. A question needs only the lowest prime.
func sealedColumns(*Layout) columnMaker {
	planes := []Plane{{Scale: RankScale}}
	return func(Feature, Class) (Encoding, []Plane) {
		return Real(func(rank float64) (float64, error) { return rank, nil }), planes
	}
}
