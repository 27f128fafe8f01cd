package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hedgerow"
)

func schemaCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "schema --model FILE --out FILE",
		Short: "Describe a model's inputs, for the data owner",
		Long: `Write the schema that a data owner needs in order to encrypt: the features' names and
categories, and a coarse class of depth and precision. It holds no threshold, leaf value or weight.
A network needs --sample, from which its columns take their ranges.

With --check, write no schema, and tell whether the model can score the datasets
that are being made with an earlier schema.`,
		Example: `  hedgerow schema --model model.txt --out schema.json
  hedgerow schema --model retrained.txt --check schema.json`,
	})
	model, out, options := s.modelFlags().orSealed(), s.outFlag("the schema"), s.schemaFlags()
	model.withSample()
	check := s.cmd.Flags().String("check", "", "check the model against the schema in this `FILE`")
	s.require("model")
	return s.does(func(ctx context.Context) error {
		if err := s.alone("check", "out", "disclose-thresholds", "approximate", "degree", "steepness", "reveal", reasonsFlagName); err != nil {
			return err
		}
		m, err := model.load()
		if err != nil {
			return err
		}
		if *check != "" {
			return checkSchema(s, m, *check)
		}
		if options.Reasons, err = s.reasons(); err != nil {
			return err
		}
		schema, err := m.Schema(*options)
		if err != nil {
			return err
		}
		name, err := s.save(*out, schema, 0o666)
		if err != nil {
			return err
		}
		facts := schemaFacts{SchemaInfo: schema.Inspect()}
		if facts.Sample, err = s.assess(ctx, m, schema, facts.Approximate); err != nil {
			return err
		}
		if err := m.Offer(schema); err != nil {
			return err
		}
		if facts.Reveals != "" {
			s.say("The data owner will see %s.", facts.Reveals)
		}
		return finish(s, facts, "Wrote a schema of %s to %s (mode: %s).%s", plural(len(facts.Columns), "feature"), name, modeText(facts.Mode), revealText(options.Reveal))
	})
}

type schemaFacts struct {
	hedgerow.SchemaInfo
	Sample *hedgerow.Assessment `json:"sample,omitempty"`
}

func revealText(reveal string) string {
	if reveal == "" || reveal == "score" {
		return ""
	}
	return fmt.Sprintf(" Send it to the data owner, to encrypt with. If another user or machine will score, give it --reveal %s too.", reveal)
}

func modeText(mode string) string {
	switch mode {
	case "exact":
		return "exact, thresholds hidden"
	case "sealed":
		return "exact, sealed, thresholds disclosed"
	case "disclosed":
		return "exact, thresholds disclosed"
	}
	return mode
}

// assess says what an approximate schema costs, before anyone relies on it.
func (s *session) assess(ctx context.Context, m *hedgerow.Model, schema *hedgerow.Schema, approximate bool) (*hedgerow.Assessment, error) {
	a, err := m.Assess(ctx, schema)
	switch {
	case err != nil || a == nil && !approximate:
	case a == nil:
		s.say("The scores will be approximate, and without --sample their error is unmeasured.")
	default:
		s.say("On %s of the sample, %s changed. Raw scores of up to %.3g move by %.2g on average and %.2g at most.",
			plural(a.Rows, "row"), plural(a.ChangedLabels, "label"), a.LargestScore, a.MeanError, a.LargestError)
		if a.FirstOrder > 0 {
			s.say("The first-order bound on that error is %.2g.", a.FirstOrder)
		}
		if a.Skipped > 0 {
			s.say("The schema would refuse %s of the sample.", plural(a.Skipped, "more row"))
		}
	}
	return a, err
}

func checkSchema(s *session, m *hedgerow.Model, path string) error {
	old, err := load(s, "--check", path, hedgerow.ReadSchema)
	if err != nil {
		return err
	}
	if err := m.Check(old); err != nil {
		return fmt.Errorf("datasets made with %s do not fit this model: %w", path, err)
	}
	if err := m.Inherit(old); err != nil {
		return err
	}
	return finish(s, map[string]bool{"fits": true}, "Datasets made with %s fit this model.", path)
}
