package model

import (
	endian "encoding/binary"

	"hedgerow/internal/model/internal/modelfile"
)

const coverBytes = 8

// EncodeCovers returns what the flat format leaves out and [Model.Explain] needs: a float64
// for each leaf of each tree that has splits. It returns nil if the model cannot be explained.
func (m *Model) EncodeCovers() (data []byte) {
	if m.CheckExplainable() != nil {
		return nil
	}
	for _, t := range m.Trees {
		if len(t.Splits) > 0 {
			data, _ = endian.Append(data, endian.BigEndian, t.Covers) // fails only for types of no fixed size
		}
	}
	return data
}

// DecodeCovers gives a model the covers that [Model.EncodeCovers] returned for it. With none it does nothing.
func (m *Model) DecodeCovers(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	for i := range m.Trees {
		if t := &m.Trees[i]; len(t.Splits) > 0 {
			t.Covers = make([]float64, len(t.Leaves))
			if _, err := endian.Decode(data, endian.BigEndian, t.Covers); err != nil {
				return modelfile.Damaged("it lacks the weights of tree %d", i)
			}
			data = data[coverBytes*len(t.Covers):]
		}
	}
	if len(data) > 0 {
		return modelfile.Damaged("it has more weights than leaves")
	}
	return nil
}
