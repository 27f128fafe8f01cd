package ckks

import (
	"testing"
)

func BenchmarkLift(b *testing.B) {
	f := newThinFixture(must(DeriveHybrid(chainOf(12, 40))))
	thin, _ := f.encryptDigits(1)
	l := f.lifter(b, must(choose("")))
	must(l.Lift(thin, testTag, f.leastScale(), halfTags))
	for b.Loop() {
		must(l.Lift(thin, testTag, f.leastScale(), halfTags))
	}
	b.ReportMetric(float64(len(f.liftKeys))/1e6, "key-MB")
}
