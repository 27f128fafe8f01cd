package ckks

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

// The names of the back ends. The empty name picks the fastest that can run.
const (
	KernelBackend  = "kernel"
	LattigoBackend = "lattigo"
)

// An implementation is one back end. To add one, list it in implementations.
type implementation struct {
	name string
	// lacks says what this machine would need in order to run it, or returns "".
	lacks         func() string
	newBackend    func(*Keys) Backend
	newEncryptor  func(*Secret) Encryptor
	newPairWriter func(*Params) pairWriter
	// newLiftBackend reports whether the keys are whole.
	newLiftBackend func(t *Thin, switchingKeys []byte) (Backend, bool)
}

// implementations has the fastest first. The last runs anywhere.
var implementations = []implementation{{
	name: KernelBackend,
	lacks: func() string {
		if len(kernel.Tiers()) == 0 {
			return "an ARM64 processor or an x86-64 one with AVX2 and FMA, and a build without the purego tag"
		}
		return ""
	},
	newBackend:     func(k *Keys) Backend { return newKernelBackend(k, kernel.Tiers()[0]) },
	newEncryptor:   func(s *Secret) Encryptor { return newKernelEncryptor(s, kernel.Tiers()[0]) },
	newPairWriter:  func(p *Params) pairWriter { return p.kernelEncryptor(nil, kernel.Tiers()[0]) },
	newLiftBackend: func(t *Thin, keys []byte) (Backend, bool) { return t.kernelBackend(keys, kernel.Tiers()[0]) },
}, {
	name:           LattigoBackend,
	lacks:          func() string { return "" },
	newBackend:     func(k *Keys) Backend { return newLattigoBackend(k) },
	newEncryptor:   func(s *Secret) Encryptor { return newLattigoEncryptor(s) },
	newPairWriter:  func(p *Params) pairWriter { return p },
	newLiftBackend: (*Thin).lattigoBackend,
}}

// Backends lists the names of the back ends, fastest first, whether or not they run here.
func Backends() (names []string) {
	for _, i := range implementations {
		names = append(names, i.name)
	}
	return names
}

// FreeSpareMemory returns to the system what closed back ends have left for the next one.
func FreeSpareMemory() { kernel.FreeSpares() }

// CheckBackend refuses a name that is no back end's.
func CheckBackend(name string) error {
	if name != "" && !slices.Contains(Backends(), name) {
		return problem.New(problem.Usage, "there is no back end called %q", name).Hint("use %s", english.WordSeries(Backends(), "or"))
	}
	return nil
}

func choose(name string) (implementation, error) {
	if err := CheckBackend(name); err != nil {
		return implementation{}, err
	}
	chosen := implementations[slices.IndexFunc(implementations, func(i implementation) bool { return i.name == name || name == "" && i.lacks() == "" })]
	if lack := chosen.lacks(); lack != "" {
		return chosen, problem.New(problem.Unsupported, "the %s back end needs %s", name, lack).Hint("leave out --backend")
	}
	return chosen, nil
}

// NewBackend returns the named back end.
func (k *Keys) NewBackend(name string) (Backend, error) {
	chosen, err := choose(name)
	if err != nil {
		return nil, err
	}
	return chosen.newBackend(k), nil
}

// NewEncryptor returns an encryptor on the named back end.
func (s *Secret) NewEncryptor(backend string) (Encryptor, error) {
	chosen, err := choose(backend)
	if err != nil {
		return nil, err
	}
	return chosen.newEncryptor(s), nil
}
