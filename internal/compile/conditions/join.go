package conditions

import (
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// joinDigits compares a run of digits with a bound that differs from slot to slot, in a balanced tree. It returns
// [the digits < bound] and, with orEqual, also [the digits ≤ bound], at one scale. For each single
// digit it hands the same one or two values to fill, which gives them their terms and their scale.
func joinDigits(l *layout.Layout, run digits, level int, orEqual bool, fill func(digit int, values []*ir.Value)) []*ir.Value {
	values := []*ir.Value{{Op: ir.Rescale, Level: level}}
	if orEqual {
		values = append(values, &ir.Value{Op: ir.Rescale, Level: level})
	}
	if run.to-run.from == 1 {
		fill(run.from, values)
		return values
	}
	splitPoint := (run.from + run.to) / 2
	high := joinDigits(l, digits{run.from, splitPoint}, level+1, true, fill)
	for i, low := range joinDigits(l, digits{splitPoint, run.to}, level+1, orEqual, fill) {
		values[i].Scale = high[0].Scale * low.Scale / float64(l.Params.Prime(level+1))
		join(values[i], 1, high, low)
	}
	return values
}

// join adds sign·([high < h] + [high = h]·low) to v, given [high < h] and [high ≤ h].
func join(v *ir.Value, sign float64, high []*ir.Value, low *ir.Value) {
	v.AddProduct(sign, high[1].Form().Minus(high[0]), low.Form())
	v.Add(sign, high[0], ir.One)
}
