package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"hedgerow"
	"hedgerow/internal/problem"
)

func verifyCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "verify --model FILE --data FILE [--expected FILE]",
		Short: "Compare encrypted scores with plaintext ones, and with your own",
		Long: `Score a table in plaintext and under encryption, and report the largest error beside
its bound, and any labels that changed. It exits with 10 if the scores differ by more than they may.`,
		Example: "  hedgerow verify --model model.txt --data rows.csv --id id --expected predictions.csv",
	})
	job := jobFlags{model: s.modelFlags(), table: s.tableFlags().withRejects()}
	s.forceRejectsFlag()
	var options hedgerow.VerifyOptions
	flags := s.cmd.Flags()
	expected := flags.String("expected", "", "also compare with your own predictions in this `FILE`")
	flags.BoolVar(&options.Raw, "raw", false, "those predictions are raw margins")
	flags.BoolVar(&options.Trace, "trace", false, "decrypt every value on the way, and name the first instruction that strays")
	job.schema, job.model, job.encryption, job.compute = s.schemaFlags(), job.model.withSample(), s.gridFlags(), s.computeFlags(false)
	bands := s.bandsFlag()
	s.require("model", "data")
	return s.does(func(ctx context.Context) error {
		if *expected == "" && s.typed("raw") {
			return usageError(s.cmd, errors.New("--raw describes --expected, which is not given"))
		} else if *expected != "" {
			file, err := s.open("--expected", *expected)
			if err != nil {
				return err
			}
			options.Expected = &hedgerow.Table{Data: file, Name: inputName(*expected)}
		}
		m, rows, run, err := job.load()
		if err != nil {
			return err
		}
		run.Bands = *bands
		options.RunOptions = run
		verdict, err := hedgerow.Verify(ctx, m, rows, options)
		if err != nil {
			return err
		}
		if err := printReport(s, verdict, func(page report) { page.verdict(verdict) }); err != nil || verdict.Passed {
			return err
		}
		return problem.New(errDiffers, "the scores differ by more than they may").Hint("%s", remedy(verdict, run))
	})
}

func remedy(v *hedgerow.Verdict, o hedgerow.RunOptions) string {
	switch {
	case v.Expected.Columns != nil && !v.Expected.Passed:
		return "check that this model made the predictions from these rows, and whether they need --raw, --trees or --missing"
	case o.Encrypt.Float32:
		return "drop --float32: this model tells apart values that it rounds together"
	}
	return "this is a fault in Hedgerow: please report it with the output of --trace"
}

func (r report) verdict(v *hedgerow.Verdict) {
	r.fact("rows", "%s compared, %d rejected", plural(v.Rows-v.Rejected, "row"), v.Rejected)
	if v.Decision != "" {
		r.decisions(v)
	} else {
		r.errors(v)
	}
	if t := v.Trace; t.Rows > 0 {
		r.fact("trace", "%s on %s; error %.2g on plain numbers, drift %.2g encrypted",
			plural(t.Instructions, "instruction"), plural(t.Rows, "row"), t.CircuitError, t.Drift)
		r.row("first to stray", cmp.Or(t.Stray, "none"))
	}
	r.row("verdict", map[bool]string{true: "passed", false: "failed"}[v.Passed])
}

func (r report) errors(v *hedgerow.Verdict) {
	r.fact("largest error", "%.2g, in row %d, among raw scores of up to %.3g", v.LargestError, v.WorstRow, v.LargestScore)
	if v.Approximate {
		r.fact("bound", "%.2g from encryption alone, which moved a score by %.2g; the scores are approximate", v.Bound, v.EncryptionError)
	} else {
		r.fact("bound", "%.2g", v.Bound)
	}
	if v.CoarseRows > 0 {
		r.fact("too coarse", "%s, beside the spread of this table's scores", plural(v.CoarseRows, "row"))
	}
	if v.FirstOrder > 0 {
		r.fact("first-order bound", "%.2g", v.FirstOrder)
	}
	r.fact("changed labels", "%d", v.ChangedLabels)
	if e := v.Expected; e.Columns != nil {
		r.fact("your predictions", "up to %.2g from plaintext (row %d) and %.2g from encrypted, as read from: %s",
			e.Plaintext, e.WorstRow, e.Encrypted, few(e.Columns))
	}
}

func (r report) decisions(v *hedgerow.Verdict) {
	r.fact("bound", "%.2g, among raw scores of up to %.3g, which --reveal %s hides", v.Bound, v.LargestScore, v.Decision)
	r.fact("changed decisions", "%d", v.ChangedLabels)
	if v.WrongDecisions > 0 {
		r.fact("beyond the bound", "%s, first in row %d", plural(v.WrongDecisions, "decision"), v.WorstRow)
	}
	if e := v.Expected; e.Columns != nil {
		r.fact("your predictions", "up to %.2g from plaintext (row %d), as read from: %s", e.Plaintext, e.WorstRow, few(e.Columns))
	}
}
