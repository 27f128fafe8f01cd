package hedgerow_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"hedgerow"
)

const flowers = `id,sepal_length,sepal_width,petal_length,petal_width
small,5.1,3.5,1.4,0.2
large,6.3,3.3,6.0,2.5
`

func irisModel() *hedgerow.Model {
	file, err := os.Open("examples/iris/model.txt")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	model, err := hedgerow.ReadModel(file, hedgerow.ModelOptions{})
	if err != nil {
		log.Fatal(err)
	}
	return model
}

// printClasses prints each row's class, with its probability.
func printClasses(scores string) {
	rows, _ := csv.NewReader(strings.NewReader(scores)).ReadAll()
	for _, row := range rows[1:] {
		class, _ := strconv.Atoi(row[4])
		probability, _ := strconv.ParseFloat(row[1+class], 64)
		fmt.Printf("%s: class %d (%.2f)\n", row[0], class, probability)
	}
}

func ExampleRun() {
	var scores strings.Builder
	table := hedgerow.Table{Data: strings.NewReader(flowers), ID: "id"}
	_, err := hedgerow.Run(context.Background(), irisModel(), table, hedgerow.Output{To: &scores}, hedgerow.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	printClasses(scores.String())
	// Output:
	// small: class 0 (0.96)
	// large: class 2 (0.95)
}

// Two parties exchange only a schema, a dataset and a result.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	shared, err := os.MkdirTemp("", "example-")
	check(err)
	defer os.RemoveAll(shared)
	dataset, result := filepath.Join(shared, "dataset"), filepath.Join(shared, "result")

	// The model's owner publishes a schema.
	model := irisModel()
	schema, err := model.Schema(hedgerow.SchemaOptions{})
	check(err)

	// The data's owner encrypts.
	key, err := hedgerow.GenerateKey()
	check(err)
	table := hedgerow.Table{Data: strings.NewReader(flowers), ID: "id"}
	sent, err := hedgerow.Encrypt(ctx, schema, key, table, dataset, hedgerow.EncryptOptions{})
	check(err)

	// The model's owner scores, with no key.
	_, err = hedgerow.Score(ctx, model, dataset, result, hedgerow.ScoreOptions{Label: "iris v1"})
	check(err)

	// The data's owner decrypts.
	var scores strings.Builder
	got, err := hedgerow.Decrypt(ctx, key, result, hedgerow.Output{To: &scores}, hedgerow.DecryptOptions{DatasetID: sent.DatasetID})
	check(err)
	fmt.Println(got.Rows, "rows from", got.Label)
	printClasses(scores.String())
	// Output:
	// 2 rows from iris v1
	// small: class 0 (0.96)
	// large: class 2 (0.95)
}

func ExampleVerify() {
	table := hedgerow.Table{Data: strings.NewReader(flowers), ID: "id"}
	verdict, err := hedgerow.Verify(context.Background(), irisModel(), table, hedgerow.VerifyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(verdict.Passed, verdict.LargestError <= verdict.Bound, verdict.ChangedLabels)
	// Output: true true 0
}

func ExampleHint() {
	table := hedgerow.Table{Data: strings.NewReader(strings.Replace(flowers, "6.0", "six", 1))}
	_, err := hedgerow.Predict(context.Background(), irisModel(), table, hedgerow.Output{To: &strings.Builder{}})
	fmt.Println(errors.Is(err, hedgerow.ErrBadInput), hedgerow.Hint(err) != "")
	// Output: true true
}
