package model

import (
	"fmt"

	"hedgerow/internal/model/internal/cityhash"
)

// HashOf returns the hash by which a [Feature] with Hashed set knows a category: the low 32 bits of the first CityHash64.
func HashOf(text string) uint32 { return uint32(cityhash.Sum64([]byte(text))) }

// HashLabel spells a hash as such a feature's label. Labels then sort as their hashes do.
func HashLabel(hash uint32) string { return fmt.Sprintf("%08x", hash) }
