package ckks

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

var planeTags = [][]byte{[]byte("a"), []byte("b"), []byte("c"), []byte("d")}

// A thinFixture adds what a thin upload needs.
type thinFixture struct {
	fixture
	*Thin
	sparse   *ThinSecret
	liftKeys []byte
}

func newThinFixture(p *Params) thinFixture {
	f := thinFixture{fixture: fixtureOf(p), Thin: must(p.Thin())}
	f.sparse = must(ParseThinSecret(f.Thin, NewThinSecret(f.Thin).Bytes()))
	f.liftKeys = f.secret.LiftKeys(f.sparse, 2)
	return f
}

var smallThin = sync.OnceValue(func() thinFixture { return newThinFixture(must(DeriveInsecure(chainOf(2, 44)))) })

// liftBackends returns Lattigo and then every tier of the kernel that can run here.
func liftBackends() []implementation {
	all := []implementation{must(choose(LattigoBackend))}
	for _, tier := range kernel.Tiers() {
		all = append(all, implementation{name: tier.Name, newLiftBackend: func(t *Thin, keys []byte) (Backend, bool) { return t.kernelBackend(keys, tier) }})
	}
	return all
}

func (f thinFixture) lifter(tb testing.TB, on implementation) *Lifter {
	l := must(f.parseLifter(f.liftKeys, on))
	tb.Cleanup(l.Close)
	return l
}

// encryptDigits encrypts random digits in base 16.
func (f thinFixture) encryptDigits(seed uint64) (thin []byte, phases []float64) {
	rng, thin := rand.New(rand.NewPCG(seed, 0)), make([]byte, f.Size())
	for range ThinPlanes * f.Slots() {
		phases = append(phases, float64(2*rng.IntN(16)+1)/64)
	}
	f.sparse.Encrypt(thin, phases, testTag)
	return thin, phases
}

// checkLift compares a lift's error, for each digit, with the stated deviation.
func (f thinFixture) checkLift(t *testing.T, l *Lifter, e engine, seed uint64) {
	thin, phases := f.encryptDigits(seed)
	errs, all := map[float64][]float64{}, []float64{}
	for plane, data := range must(l.Lift(thin, testTag, f.leastScale(), planeTags)) {
		c := must(e.LoadLifted(data, f.MaxLevel(), planeTags[plane]))
		for slot, got := range f.secret.Peek(c, f.leastScale()) {
			phase := phases[plane*f.Slots()+slot]
			miss := got - math.Cos(2*math.Pi*phase)
			errs[phase], all = append(errs[phase], miss), append(all, math.Abs(miss))
		}
	}
	worst := 0.0
	for phase, misses := range errs {
		worst = max(worst, deviation(misses, nil))
		if share := deviation(misses, nil) / f.Deviation(phase); !(share < 1.15) {
			t.Errorf("the phase %v has %.2f times its stated deviation", phase, share)
		}
	}
	t.Logf("error 2^%.2f rms, 2^%.2f for the worst digit, 2^%.2f at most; stated 2^%.2f",
		math.Log2(deviation(all, nil)), math.Log2(worst), math.Log2(slices.Max(all)), math.Log2(f.Deviation(0.25)))
	if !(worst < 1.15*f.Deviation(0.25) && worst > 0.7*f.Deviation(0.25) && slices.Max(all) < 20*f.Deviation(0.25)) {
		t.Error("the error is not as stated")
	}
}

func TestLiftGivesEveryNodeOnEveryBackend(t *testing.T) {
	f := smallThin()
	engines := f.engines(t)
	for i, on := range liftBackends() {
		t.Run(on.name, func(t *testing.T) {
			l := f.lifter(t, on)
			var group sync.WaitGroup
			for seed := range min(i+1, 2) {
				e := engines[(i+1+seed)%len(engines)]
				group.Go(func() { f.checkLift(t, l, e, uint64(seed)) })
			}
			group.Wait()
		})
	}
}

// On this chain a baby step's key has more special primes than its giant step's.
func TestLiftDefersAcrossUnequalKeys(t *testing.T) {
	f := newThinFixture(must(DeriveInsecure(chainOf(7, 40))))
	if baby, giant := f.gadget(f.stages[1].stride), f.gadget(f.stages[1].giantStep()); baby.RowPrimes <= giant.RowPrimes {
		t.Fatalf("the keys are %v and %v", baby, giant)
	}
	f.checkLift(t, f.lifter(t, must(choose(""))), f.engines(t)[0], 1)
}

func TestPortableLiftKeysWorkToo(t *testing.T) {
	f := smallThin()
	f.liftKeys = f.secret.liftKeys(f.sparse, NewSecret(f.ring), 1, must(choose(LattigoBackend)))
	f.checkLift(t, f.lifter(t, must(choose(""))), f.engines(t)[0], 1)
}

func TestLiftAtFullSize(t *testing.T) {
	if os.Getenv("HEDGEROW_TEST_SERVICES") != "1" {
		t.Skip("it takes 2 GB; set HEDGEROW_TEST_SERVICES=1")
	}
	f := newThinFixture(must(DeriveHybrid(chainOf(12, 40))))
	f.checkLift(t, f.lifter(t, must(choose(""))), f.engines(t)[0], 1)
	if f.Deviation(0.25) > 0x1p-26 {
		t.Errorf("the deviation is 2^%.2f", math.Log2(f.Deviation(0.25)))
	}
}

func TestLiftedCiphertextsAreCutToALevelAndChecked(t *testing.T) {
	f, scale := smallThin(), 0x1p36
	thin, phases := f.encryptDigits(1)
	l := f.lifter(t, must(choose("")))
	data := must(l.Lift(thin, testTag, scale, planeTags[:2]))[1]
	for _, e := range f.engines(t) {
		c := must(e.LoadLifted(data[:f.LiftedSize(0)], 0, planeTags[1]))
		if got := f.secret.Peek(c, scale)[5]; math.Abs(got-math.Cos(2*math.Pi*phases[f.Slots()+5])) > 0x1p-18 {
			t.Errorf("%s: a slot at level 0 is %g", e.name, got)
		}
		refusal := func(data []byte, level int, tag []byte) error {
			_, err := e.LoadLifted(data, level, tag)
			return err
		}
		checkDamaged(t, map[string]error{
			"a flipped bit": refusal(flip(data, len(data)-99), f.MaxLevel(), planeTags[1]), "another level": refusal(data, 1, planeTags[1]),
			"no such level": refusal(nil, -1, planeTags[1]), "another tag": refusal(data, f.MaxLevel(), planeTags[0]),
		})
	}
	refusal := func(thin, tag []byte) error {
		_, err := l.Lift(thin, tag, scale, planeTags)
		return err
	}
	checkDamaged(t, map[string]error{
		"a flipped seed": refusal(flip(thin, 3), testTag), "a flipped bit": refusal(flip(thin, 99), testTag),
		"cut short": refusal(thin[:5], testTag), "another tag": refusal(thin, nil),
	})
}

func TestDamagedLiftKeysAndSecretsAreRefused(t *testing.T) {
	f := smallThin()
	for _, on := range liftBackends() {
		refusal := func(keys []byte) error {
			_, err := f.parseLifter(keys, on)
			return err
		}
		checkDamaged(t, map[string]error{
			"the sparse secret": refusal(flip(f.liftKeys, 99)), "the last key": refusal(flip(f.liftKeys, len(f.liftKeys)-99)), "cut short": refusal(f.liftKeys[1:]),
		})
	}
	refusal := func(data []byte) error {
		_, err := ParseThinSecret(f.Thin, data)
		return err
	}
	withLast := func(power int) []byte {
		return (&ThinSecret{powers: append(slices.Clone(f.sparse.powers[1:]), power)}).Bytes()
	}
	checkDamaged(t, map[string]error{
		"a flipped bit": refusal(flip(f.sparse.Bytes(), 0)), "empty": refusal(nil),
		"a place twice": refusal(withLast(f.sparse.powers[1] ^ f.ring.Slots())), "too high": refusal(withLast(2 * f.ring.Slots())),
	})
}

func flip(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1
	return data
}

func checkDamaged(t *testing.T, errs map[string]error) {
	t.Helper()
	for name, err := range errs {
		if !errors.Is(err, problem.Damaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
