package ckks

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v5/ring"
	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/problem"
)

// Stored datasets name only the sizes of their primes, so these must never change.
func TestThinIsPinned(t *testing.T) {
	for _, tt := range []struct {
		bits []int
		want string
	}{
		{chainOf(11, 40), "359391784 0x3fffe880001 3588"},
		{chainOf(12, 40), "382362704 0x3fffe880001 3588"},
		{chainOf(13, 40), "407660208 0x3fffe880001 3588"},
		{chainOf(14, 40), "439036352 0x3fffe880001 3588"},
		{chainOf(14, 42), "459057936 0x3fffbe00001 3588"},
		{chainOf(14, 46), "434464696 0x3fffe880001 3588"},
		{append([]int{50}, chainOf(14, 40)...), "462646280 0x3fffe880001 3588"},
		{append([]int{50}, chainOf(14, 42)...), "455502592 0x3fffbe00001 3588"},
	} {
		thin := must(must(DeriveHybrid(tt.bits)).Thin())
		got := fmt.Sprintf("%d %#x %d", thin.KeysSize(), thin.ring.primes[thin.ring.MaxLevel()], thin.places()[12345])
		if got != tt.want || thin.Size() != 524328 {
			t.Errorf("%v: %s", tt.bits, got)
		}
	}
}

var freeze = flag.Bool("freeze", false, "write the thin fixtures, which is only for a new format")

// The lift takes coefficients to the slots that places gives, so this freezes its order too.
func TestStoredThinCiphertextStillOpens(t *testing.T) {
	thin := must(must(DeriveHybrid(chainOf(12, 44))).Thin())
	phases := make([]float64, thin.coefficients())
	for i := range phases {
		phases[i] = float64(2*(i*i/7%16)+1) / 64
	}
	if *freeze {
		secret, data := NewThinSecret(thin), make([]byte, thin.Size())
		secret.Encrypt(data, phases, testTag)
		check(errors.Join(os.WriteFile("testdata/thin-secret", secret.Bytes(), 0o666), os.WriteFile("testdata/thin-ciphertext", data, 0o666)))
	}
	secret := must(ParseThinSecret(thin, must(os.ReadFile("testdata/thin-secret"))))
	if got := deviation(thinNoise(secret, must(os.ReadFile("testdata/thin-ciphertext")), phases), nil); math.Abs(got-thinDeviation) > 0.1 {
		t.Errorf("its phases are off by %g", got)
	}
	var keys []string
	for _, key := range thin.keys {
		keys = append(keys, fmt.Sprintf("%d:%d/%d", key.step, key.gadget.Top, key.gadget.RowPrimes))
	}
	if got := fmt.Sprint(keys); got != "[0:22/8 65536:13/4 2048:27/7 512:26/9 64:25/9 8:24/9 1:23/8 256:25/9 32:24/9 4:23/8]" {
		t.Errorf("the keys are %s", got)
	}
}

// thinNoise decrypts by the definition, and returns each phase's error in units of 1/q.
func thinNoise(secret *ThinSecret, thin []byte, phases []float64) []float64 {
	b, a, err := secret.thin.open(thin, testTag)
	check(err)
	n := secret.thin.ring.Slots()
	for power, c := range secret.coefficients() {
		for i := 0; c != 0 && i < len(a); i++ {
			b[i-i%n+(i+power)%n] += c * a[i] * float64(1-2*((i%n+power)/n))
		}
	}
	noise := make([]float64, len(phases))
	for slot, place := range secret.thin.places() {
		noise[slot] = math.Remainder(b[place]-phases[slot], 1) * (1 << 32)
	}
	return noise
}

func TestEveryLiftKeyFitsTheLimitOfItsSecret(t *testing.T) {
	rng, held := rand.New(rand.NewPCG(1, 2)), 0
	for range 60 {
		bits := append([]int{50}, chainOf(rng.IntN(18), 36+rng.IntN(15))...)[rng.IntN(2):]
		p := must(DeriveHybrid(bits))
		thin, err := p.Thin()
		if err != nil {
			if !errors.Is(err, problem.TooLarge) || totalBits(bits) < 640 {
				t.Errorf("%v: %v", bits, err)
			}
			continue
		}
		held++
		r := thin.ring
		if p.Slots() != 1<<15 || r.Slots() != 1<<16 || len(slices.Compact(slices.Sorted(slices.Values(r.primes)))) != len(r.primes) {
			t.Errorf("%v: the rings are wrong, or a prime repeats", bits)
		}
		if r.modulusBits(r.gadget.Primes()[:r.special()]) > 1747 || thin.KeysSize() > 500e6 {
			t.Errorf("%v: the sparse secret's ciphertext, or the keys, are too large", bits)
		}
		for _, key := range thin.keys {
			limit := 1747.0
			if key.step == thin.foldStep() { // which alone is under the data owner's secret
				limit = 868
			}
			if got := r.modulusBits(key.gadget.Primes()); got > limit {
				t.Errorf("%v: %s has a modulus of %.1f bits", bits, key.name(), got)
			}
		}
	}
	if _, err := must(Derive(typicalChain)).Thin(); held < 30 || !errors.Is(err, problem.TooLarge) {
		t.Errorf("%d chains were held, and a wide upload's gives %v", held, err)
	}
}

// Every stored pair must be mere noise under the secret that its limit assumes, so none is a sample under the sparse one.
func TestTheSparseSecretIsOnlyAMessageInTheKeys(t *testing.T) {
	f := smallThin()
	dense, r := NewSecret(f.ring), f.ring
	data := f.secret.liftKeys(f.sparse, dense, 1, must(choose("")))
	for part, want := range newFirstStage(f.stages[0], nil).sparseSlots(f.sparse.coefficients()) {
		c := must(newLattigoBackend(&Keys{params: r}).NewEvaluator().Load(data[:r.FreshSize(2)], 2, sparseTags[part]))
		if got := deviation(dense.Peek(c, sparseScale), want) * sparseScale; !(got > 100 && got < 1000) {
			t.Errorf("under the dense secret, the sparse one has noise of %g", got)
		}
		data = data[f.sparseSize():]
	}
	seeds := map[string]bool{}
	for _, key := range f.Thin.keys {
		under := r.lattigo().RingQP().NewPoly()
		if key.step == f.foldStep() {
			f.secret.embed(under, r, key.gadget.Primes())
		} else {
			r.lattigo().RingQP().AutomorphismNTTWithIndex(dense.key.Value, r.rotationSources(-key.step), under)
		}
		for row := range slices.Chunk(data[:r.switchingKeySize(key.gadget)], r.pairSize(key.gadget.Primes())) {
			if seeds[string(row[:seedSize])] {
				t.Error("a seed repeats")
			}
			seeds[string(row[:seedSize])] = true
		}
		rows, _ := r.readRows(&data, key.gadget, key.name())
		for i, row := range rows {
			special, b := r.subring(r.special()), row[0].P.Coeffs[0]
			special.MulCoeffsMontgomeryThenAdd(row[1].P.Coeffs[0], under.P.Coeffs[0], b)
			if got := noiseDeviation(special, b); math.Abs(got-3.2) > 0.2 {
				t.Errorf("row %d of %s has noise of %g", i, key.name(), got)
			}
		}
	}
	if len(data) != 0 {
		t.Errorf("%d bytes of the keys are unaccounted for", len(data))
	}
}

// noiseDeviation takes a limb in Montgomery form.
func noiseDeviation(r *ring.SubRing, limb []uint64) float64 {
	r.IMForm(limb, limb)
	r.INTT(limb, limb)
	noise := make([]float64, len(limb))
	for i, x := range limb {
		noise[i] = float64(min(x, r.Modulus-x))
	}
	return deviation(noise, nil)
}

func TestThinCiphertextsAreNoisySamplesModulo32Bits(t *testing.T) {
	f := smallThin()
	thin, phases := f.encryptDigits(1)
	if len(thin) != seedSize+4*len(phases)+checksumSize {
		t.Fatal(len(thin))
	}
	noise, weight := thinNoise(f.sparse, thin, phases), floats.Norm(f.sparse.coefficients(), 1)
	if got := deviation(noise, nil); weight != 32 || math.Abs(got-thinDeviation) > 0.1 {
		t.Errorf("the secret has weight %g, and the noise is %g", weight, got)
	}
	if again, _ := f.encryptDigits(1); bytes.Equal(again[:seedSize], thin[:seedSize]) {
		t.Error("a seed repeats")
	}
}

func TestThinEncryptionRefusesTooManyWraps(t *testing.T) {
	f := smallThin()
	thin, phases := f.encryptDigits(1)
	scratch := newThinScratch(f.ring.Slots())
	fits := func(wraps int64) bool { // one try in 2¹⁷ is refused for its seed alone
		first := f.sparse.tryEncrypt(thin, phases, scratch, wraps)
		return first || f.sparse.tryEncrypt(thin, phases, scratch, wraps)
	}
	if fits(4) || !fits(17) {
		t.Error("of so many coefficients some wrap more than 4 times, and none can wrap 17 times")
	}
}

func TestCosineIsRightForEveryWrap(t *testing.T) {
	plan := smallThin().cosine
	for x := -float64(maxWraps); x <= maxWraps; x += 1.0 / 128 {
		if got := plan.simulate(x, 0, 0); math.Abs(got-math.Cos(2*math.Pi*x)) > 0x1p-32 {
			t.Fatalf("cos(2π·%g) = %g", x, got)
		}
	}
}

func FuzzParseThinSecret(f *testing.F) {
	thin := must(must(DeriveInsecure(chainOf(2, 40))).Thin())
	f.Add(NewThinSecret(thin).Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := ParseThinSecret(thin, data); err == nil && !bytes.Equal(s.Bytes(), data) {
			t.Error("a secret changed on its way through")
		}
	})
}
