//go:build !(amd64 || arm64) || purego

package kernel

// Tiers is empty: this build has no assembly.
func Tiers() []*Tier { return nil }
