package ckks

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"hedgerow/internal/kernel"
)

var (
	smallChain   = []int{50, 36, 36, 36}
	typicalChain = []int{50, 50, 36, 36, 36, 36, 36, 36, 36, 36}
	testTag      = []byte("column 7")
)

// A fixture is both parties' keys, each having passed through its stored form.
type fixture struct {
	*Params
	secret *Secret
	keys   *Keys
}

func newFixture(bits []int) fixture { return fixtureOf(must(Derive(bits))) }

func fixtureOf(p *Params) fixture {
	secret := NewSecret(p)
	return fixture{p, must(ParseSecret(p, secret.Bytes())), must(ParseKeys(p, secret.PublicKeys()))}
}

// An engine is a back end with its encryptor.
type engine struct {
	name string
	Backend
	Evaluator
	Encryptor
}

// engines returns Lattigo and then every tier of the kernel that can run here.
func (f fixture) engines(tb testing.TB) []engine {
	all := []engine{{name: LattigoBackend, Backend: newLattigoBackend(f.keys), Encryptor: newLattigoEncryptor(f.secret)}}
	for _, tier := range kernel.Tiers() {
		all = append(all, engine{name: tier.Name, Backend: newKernelBackend(f.keys, tier), Encryptor: newKernelEncryptor(f.secret, tier)})
	}
	for i := range all {
		all[i].Evaluator = all[i].NewEvaluator()
		tb.Cleanup(all[i].Close)
	}
	return all
}

func (f fixture) encrypt(e Encryptor, values []float64, level int, scale float64) []byte {
	data := make([]byte, f.FreshSize(level))
	e.Encrypt(data, values, level, scale, testTag)
	return data
}

func (f fixture) load(e Evaluator, data []byte, level int) Ciphertext {
	return must(e.Load(data[:f.FreshSize(level)], level, testTag))
}

func randomValues(seed uint64, n int) []float64 {
	rng, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, n)
	for i := range values {
		values[i] = 2*rng.Float64() - 1
	}
	return values
}

// deviation is the root mean square of got − want, where want ends in zeros.
func deviation(got, want []float64) float64 {
	sum := 0.0
	for i, v := range got {
		if i < len(want) {
			v -= want[i]
		}
		sum += v * v
	}
	return math.Sqrt(sum / float64(len(got)))
}

func TestPolynomialEndToEnd(t *testing.T) {
	f := newFixture(smallChain)
	const scale = 1 << 36
	x, y := randomValues(1, f.Slots()), randomValues(2, f.Slots())
	for _, e := range f.engines(t) {
		t.Run(e.name, func(t *testing.T) {
			a, b := f.load(e, f.encrypt(e, x, 3, scale), 2), f.load(e, f.encrypt(e, y, 1, scale), 1)
			square := e.Apply(Op{Level: 2, Terms: []Term{{Weight: 3, A: a, B: a}}})
			c := e.Apply(Op{
				Level: 1, Terms: []Term{{Weight: -1, A: a, B: b}, {Weight: scale, A: a}, {Weight: 1, A: square}},
				Constant: -2 * scale * scale, Relinearize: true, Rescale: true,
			})
			sum := must(f.keys.Finish([][]byte{e.Store(c), e.Store(c)}, 1000, Rows{Count: f.Slots()}))
			const step = 1.0 / 4096
			for i, got := range must(f.secret.Decrypt(sum, Rows{Count: f.Slots()}, scale*scale/float64(f.Prime(1)), step)) {
				want := 2 * (-x[i]*y[i] + x[i] + 3*x[i]*x[i] - 2)
				if math.Abs(got-want) > 0.51*step || math.Mod(got, step) != 0 {
					t.Fatalf("slot %d = %v, want %v to the nearest step", i, got, want)
				}
			}
		})
	}
}

func TestEveryBackendReadsEveryEncryptor(t *testing.T) {
	f := newFixture(smallChain)
	values, engines := randomValues(3, f.Slots()-5), f.engines(t)
	for _, writer := range engines {
		for _, scale := range []float64{1 << 20, 1.37 * (1 << 36), 1 << 60, 1 << 110} {
			data := f.encrypt(writer, values, 3, scale)
			for _, reader := range engines {
				got := deviation(f.secret.Peek(f.load(reader, data, 3), scale), values)
				if limit := 3.4*math.Sqrt(2*float64(f.Slots()))/scale + 1e-14; got > limit {
					t.Errorf("%s to %s at scale %g: error %g, want at most %g", writer.name, reader.name, scale, got, limit)
				}
			}
		}
	}
}

func TestEncryptionIsFreshAndNoisy(t *testing.T) {
	f := newFixture(smallChain)
	sigma := 3.2 * math.Sqrt(2*float64(f.Slots()))
	for _, e := range f.engines(t) {
		first, second := f.encrypt(e, nil, 1, 1), f.encrypt(e, nil, 1, 1)
		if bytes.Equal(first[:seedSize], second[:seedSize]) {
			t.Errorf("%s repeats a seed", e.name)
		}
		a, b := f.secret.Peek(f.load(e, first, 1), 1), f.secret.Peek(f.load(e, second, 1), 1)
		if got := deviation(a, b) / (sigma * math.Sqrt2); math.Abs(got-1) > 0.05 {
			t.Errorf("%s: two noises differ by %.3f times what independent ones would", e.name, got)
		}
	}
}

func TestFinishAddsTheStatedNoise(t *testing.T) {
	f := newFixture(smallChain)
	for _, noise := range []float64{1 << 18, 1 << 30} {
		got := deviation(must(f.secret.Decrypt(must(f.keys.Finish(nil, noise, Rows{Count: f.Slots()})), Rows{Count: f.Slots()}, 1, 1)), nil)
		if math.Abs(got/noise-1) > 0.05 {
			t.Errorf("noise of %g, want %g", got, noise)
		}
	}
	if bytes.Equal(must(f.keys.Finish(nil, 0, Rows{Count: 1})), must(f.keys.Finish(nil, 0, Rows{Count: 1}))) {
		t.Error("a finished sum is not randomised")
	}
}

func TestDecryptHidesTheSignOfNoise(t *testing.T) {
	f := newFixture(smallChain)
	for i, v := range must(f.secret.Decrypt(must(f.keys.Finish(nil, 1000, Rows{Count: f.Slots()})), Rows{Count: f.Slots()}, 1<<36, 0.01)) {
		if math.Float64bits(v) != 0 {
			t.Fatalf("slot %d = %v, want +0", i, v)
		}
	}
}
