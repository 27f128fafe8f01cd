package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hedgerow"

	"hedgerow/internal/problem"
)

func inspectCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "inspect {PATH | --model FILE [--data FILE]}",
		Short: "Describe a model, schema, key, dataset or result, or estimate a job",
		Long: `Describe what is at PATH: a model, a schema, a key, a dataset or a result.
It exits with 5 if a file of a dataset or result is missing or cut short.

With a model and a table, estimate the upload, the time and the memory on this
machine, and list what each party would learn. Nothing is encrypted or written.`,
		Example: `  hedgerow inspect monday-result
  hedgerow inspect --model model.txt --data rows.csv`,
		Args: cobra.MaximumNArgs(1),
	})
	job := jobFlags{model: s.modelFlags(), table: s.tableFlags()}
	job.schema, job.model, job.encryption = s.schemaFlags(), job.model.withSample(), s.gridFlags()
	circuit := s.cmd.Flags().Bool("circuit", false, "print the instructions that would score the table")
	job.compute = s.computeFlags(false)
	return s.does(func(ctx context.Context) error {
		if s.cmd.Flags().NArg() > 0 && s.typed("model") {
			return usageError(s.cmd, errors.New("give PATH or --model, and not both"))
		} else if s.cmd.Flags().NArg() > 0 {
			job.model.paths = s.cmd.Flags().Args()
		}
		path, idle := cmp.Or(job.model.paths...), slices.IndexFunc(estimateFlags, s.typed)
		_, files := nameModels(job.model.paths)
		switch {
		case path == "":
			return usageError(s.cmd, errors.New("name something to inspect"))
		case job.table.paths != nil:
			return estimate(ctx, s, job, *circuit)
		case tableName.MatchString(path):
			return problem.New(problem.Usage, "%s is named like a table, whose cost depends on the model", path).
				Hint("write hedgerow inspect --model FILE --data %s", path)
		case *circuit:
			return usageError(s.cmd, errors.New("--circuit needs --data, since a circuit depends on the columns' classes"))
		case idle >= 0:
			return usageError(s.cmd, fmt.Errorf("--%s only changes an estimate, which needs --data", estimateFlags[idle]))
		case len(job.model.paths) > 1 || files[0] != path:
			m, err := job.model.loadAll()
			if err != nil {
				return err
			}
			return inspectModel(s, job.model, m)
		}
		if isFolder, err := s.isFolder(path); err != nil {
			return err
		} else if isFolder {
			return inspectStored(ctx, s, path)
		}
		if err := refuseArchive(path); err != nil {
			return err
		}
		_, err := load(s, "inspect", path, func(r io.Reader) (struct{}, error) { return struct{}{}, inspectFile(s, job.model, r) })
		return err
	})
}

var estimateFlags = []string{"disclose-thresholds", "approximate", "degree", "steepness", "reveal", reasonsFlagName, "types", "upload", "float32", "offset"}

// inspectFile tells files apart by how they open.
func inspectFile(s *session, models *modelFlags, r io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(r, 4<<10))
	if err != nil {
		return err
	}
	r = io.MultiReader(bytes.NewReader(start), r)
	start, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), start)
	switch {
	case bytes.Contains(start, []byte("AGE-SECRET-KEY-")):
		key, err := hedgerow.ReadKey(r)
		if err != nil {
			return err
		}
		return printReport(s, describeKey(key), func(page report) { page.row("key", key.Fingerprint()) })
	case schemaStart.Match(start):
		schema, err := hedgerow.ReadSchema(r)
		if err != nil {
			return err
		}
		info := schema.Inspect()
		return printReport(s, info, func(page report) { page.schema(info) })
	}
	m, err := models.read(r)
	if err != nil {
		return err
	}
	return inspectModel(s, models, m)
}

func inspectModel(s *session, models *modelFlags, m *hedgerow.Model) error {
	m, err := models.calibrate(m) // a network's fingerprint covers its sample
	if err != nil {
		return err
	}
	info, err := m.Inspect()
	if err != nil {
		return err
	}
	return printReport(s, info, func(page report) { page.model(info) })
}

var (
	schemaStart = regexp.MustCompile(`"hedgerow"\s*:\s*"(sealed )?schema"`)
	tableName   = regexp.MustCompile(`(?i)\.(csv|tsv|parquet)(\.gz|\.zst)?$`)
)

func inspectStored(ctx context.Context, s *session, location string) error {
	info, err := hedgerow.Inspect(ctx, location)
	if err != nil {
		return err
	}
	return cmp.Or(printReport(s, info, func(page report) { page.stored(info) }), info.Damage)
}

func estimate(ctx context.Context, s *session, job jobFlags, circuit bool) error {
	m, rows, options, err := job.load()
	if err != nil {
		return err
	}
	f, err := hedgerow.Estimate(ctx, m, rows, options)
	if err != nil {
		return err
	}
	facts := struct {
		Kind string `json:"kind"`
		*hedgerow.Forecast
		Circuit string `json:"circuit,omitempty"`
	}{Kind: "estimate", Forecast: f}
	if circuit {
		facts.Circuit = f.Circuit()
	}
	return printReport(s, facts, func(page report) {
		if circuit {
			fmt.Fprint(page, facts.Circuit)
			return
		}
		page.model(facts.Model)
		page.fact("table", "%s in %s of up to %s", plural(f.Rows, "row"), plural(f.Blocks, "block"), plural(f.BlockRows, "row"))
		page.fact("circuit", "%s, %s", plural(f.Instructions, "instruction"), plural(f.Multiplications, "multiplication"))
		page.fact("upload", "%s, %s a row, %s", size(f.UploadBytes), size(f.UploadBytes/int64(max(f.Rows, 1))), f.Upload)
		if f.AnswerBytes > 0 {
			page.fact("answers", "%s more from assist, %s a row", size(f.AnswerBytes), size(f.AnswerBytes/int64(max(f.Rows, 1))))
		}
		page.fact("time", "about %s to encrypt and %s to score, on %s", seconds(f.EncryptSeconds), seconds(f.ScoreSeconds), plural(f.Threads, "thread"))
		page.fact("memory", "about %s", size(f.MemoryBytes))
		page.fact("noise", "at most %.2g in a raw score", f.ErrorBound)
		page.uploads(f)
		page.schema(f.Schema)
	})
}
