package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hedgerow"
	"hedgerow/internal/describe"
	"hedgerow/internal/measure"
)

func inspectCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "inspect {PATH | --model FILE [--data FILE]}",
		Short: "Describe a model, schema, key, dataset or result, or estimate a job",
		Long: `Describe what is at PATH: a model, a schema, a key, a dataset or a result.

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
		path := cmp.Or(s.cmd.Flags().Arg(0), job.model.path)
		switch {
		case path == "":
			return usageError(s.cmd, errors.New("name something to inspect"))
		case job.table.path != "":
			job.model.path = path
			return estimate(ctx, s, job, *circuit)
		case *circuit:
			return usageError(s.cmd, errors.New("--circuit needs --data, since a circuit depends on the columns' classes"))
		}
		if isLocation(path) {
			return inspectStored(ctx, s, path)
		}
		_, err := load(s, "inspect", path, func(r io.Reader) (struct{}, error) { return struct{}{}, inspectFile(s, job.model, r) })
		return err
	})
}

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
		return printReport(s, keyFacts{key.Fingerprint(), key.Recipient()}, func(page sheet) { page.row("key", key.Fingerprint()) })
	case schemaStart.Match(start):
		schema, err := hedgerow.ReadSchema(r)
		if err != nil {
			return err
		}
		info, err := describeSchema(schema)
		if err != nil {
			return err
		}
		return printReport(s, info, func(page sheet) { page.schema(info) })
	}
	m, err := models.read(r)
	if err != nil {
		return err
	}
	info, err := describeModel(m)
	if err != nil {
		return err
	}
	return printReport(s, info, func(page sheet) { page.model(info) })
}

var schemaStart = regexp.MustCompile(`"hedgerow"\s*:\s*"(sealed )?schema"`)

func (s sheet) model(m describe.Model) {
	binding := "by name"
	if !m.Named {
		binding = "by position"
	}
	s.row("model", m.Source)
	s.row("size", sizeText(m))
	s.fact("outputs", "%d, link %s", m.Outputs, m.Link)
	s.fact("features", "%d, bound %s: %s", len(m.Features), binding, few(m.Features))
}

func sizeText(m describe.Model) string {
	if m.Neurons > 0 {
		return plural(m.Neurons, "neuron") + ", " + plural(m.Weights, "weight")
	}
	return plural(m.Trees, "tree") + ", " + plural(m.Splits, "split")
}

// listedColumns is as many as a person reads. The JSON has them all.
const listedColumns = 40

func few(names []string) string {
	if len(names) <= listedColumns {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listedColumns], ", "), len(names)-listedColumns)
}

func (s sheet) schema(info describe.Schema) {
	s.row("mode", modeText(info.Mode))
	s.fact("profile", "depth %d, precision %d bits", info.Depth, info.Precision)
	s.row()
	for _, c := range info.Columns[:min(len(info.Columns), listedColumns)] {
		holds := cmp.Or(c.Class, "numbers")
		if c.Categories > 0 {
			holds = plural(c.Categories, "category")
		} else if c.Thresholds > 0 {
			holds = plural(c.Thresholds, "threshold")
		}
		if c.Class != "" {
			holds += ", " + plural(c.Ciphertexts, "ciphertext") + " a block"
		}
		s.row("  "+c.Name, holds)
	}
	if more := len(info.Columns) - listedColumns; more > 0 {
		s.row("  and " + strconv.Itoa(more) + " more, which --json lists")
	}
	s.list("The data owner learns", info.DataOwnerLearns)
	s.list("The model owner learns", info.ModelOwnerLearns)
	if len(info.CloudLearns) > 0 {
		s.list("The cloud learns", info.CloudLearns)
	}
}

func inspectStored(ctx context.Context, s *session, location string) error {
	info, err := describe.OfLocation(ctx, location)
	if err != nil {
		return err
	}
	return printReport(s, info, func(page sheet) {
		if info.Kind == "sealed model" {
			page.sealed(info)
			return
		}
		if info.Kind == "result" {
			page.fact("result", "%s, link %s, label %q", plural(info.Outputs, "output"), info.Link, info.Label)
		}
		page.row("dataset", info.DatasetID)
		page.row("encrypted", info.DatasetCreated.Format(time.RFC3339))
		page.row("for keys", strings.Join(info.Keys, ", "))
		if info.Complete {
			page.fact("complete", "yes: %s in %s", plural(info.Rows, "row"), plural(info.Blocks, "block"))
		} else {
			page.fact("complete", "no: %s so far", plural(info.Blocks, "block"))
		}
		page.row("size", size(info.Bytes))
		page.schema(info.Schema)
	})
}

func estimate(ctx context.Context, s *session, job jobFlags, circuit bool) error {
	planned, rows, err := job.measured(ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	f, err := measure.Estimate(ctx, planned, rows)
	if err != nil {
		return err
	}
	facts := struct {
		Model describe.Model `json:"model"`
		*measure.Forecast
		Circuit string `json:"circuit,omitempty"`
	}{Model: describe.OfModel(planned.Model.Model), Forecast: f}
	if circuit {
		facts.Circuit = f.Circuit()
	}
	return printReport(s, facts, func(page sheet) {
		if circuit {
			fmt.Fprint(page, facts.Circuit)
			return
		}
		page.model(facts.Model)
		page.fact("table", "%s in %s of up to %s", plural(f.Rows, "row"), plural(f.Blocks, "block"), plural(f.BlockRows, "row"))
		page.fact("circuit", "%s, %s", plural(f.Instructions, "instruction"), plural(f.Refreshes, "refresh"))
		page.fact("upload", "%s, %s a row", size(f.UploadBytes), size(f.UploadBytes/int64(max(f.Rows, 1))))
		page.fact("time", "about %s to encrypt and %s to score, on %s", seconds(f.EncryptSeconds), seconds(f.ScoreSeconds), plural(f.Threads, "thread"))
		page.fact("memory", "about %s", size(f.MemoryBytes))
		page.fact("noise", "at most %.2g in a raw score", f.ErrorBound)
		page.schema(f.Schema)
	})
}
