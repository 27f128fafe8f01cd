package hedgerow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

func TestCommandsTakeFilesInS3(t *testing.T) {
	server := testserver.SharedS3(t)
	testserver.Setenv(t, server.Env()...)
	bucket, folder, program := server.Bucket(t), t.TempDir(), testserver.Hedgerow(t)
	store := must(storage.Open(bucket))
	var model strings.Builder
	must(stump(50).WriteTo(&model))
	typed := string(must(os.ReadFile("internal/table/testdata/formats/ids.parquet")))
	for name, content := range map[string]string{
		"model.txt": model.String(), "rows.csv": rowsText(100), "mlflow/MLmodel": "flavors: {}",
		"lake/x=7/p=a%2Fb/0.parquet": typed, "lake/x=70/p=c/0.parquet": typed, "lake/_SUCCESS": "", "lake2/0.parquet": "another table",
	} {
		if err := store.Put(t.Context(), name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	// expect runs a command line in which @ is the bucket, and KEY a local file.
	expect := func(line, want string) {
		t.Helper()
		args := strings.Fields(strings.NewReplacer("@", bucket, "KEY", filepath.Join(folder, "key")).Replace(line))
		said, err := testserver.Command(server.Env(), program, args...).CombinedOutput()
		if !strings.Contains(string(said), want) || (err != nil) != strings.Contains(string(said), "\nhint: ") {
			t.Fatalf("%s: got %v, %s; want %q", line, err, said, want)
		}
	}
	stored := func(name string) string { return string(must(store.Get(t.Context(), name, 1<<20))) }
	const predict = "predict --model @/model.txt "

	expect(predict+"--data @/rows.csv --id id --out @/scores.csv", "Scored 100 rows")
	checkScores(t, stored("scores.csv"), 100, 50)
	expect(predict+"--data @/lake --out @/scores.csv", "already exists")
	expect(predict+"--data @/lake --data @/lake2 --out @/scores.csv --force", "lake2/0.parquet")
	checkScores(t, stored("scores.csv"), 100, 50)
	expect(predict+"--data @/lake/ --id p --id i8 --out @/scores.csv --force", "Scored 6 rows")
	if got := stored("scores.csv"); got != "p,i8,score\na/b,-1,1\na/b,,1\na/b,3,1\nc,-1,2\nc,,2\nc,3,2\n" {
		t.Errorf("the scores are %s", got)
	}
	expect(predict+"--data @/lake --out @/lake/scores.csv", "also an input")
	expect(predict+"--data @/lake2 --out @-typo/scores.csv", "create the bucket") // before the table is read
	expect(predict+"--data @/absent", "holds no table")
	expect("predict --model @/absent --data @/rows.csv", "there is nothing at")
	expect("predict --model @/mlflow --data @/rows.csv", "MLflow")

	expect("keygen --out @/key", "stays on this machine")
	expect("keygen --out KEY", "key")
	expect("schema --model @/model.txt --sample @/rows.csv --out @/schema.json", "schema.json")
	expect("inspect @/schema.json", "The data owner learns")
	expect("encrypt --schema @/schema.json --key @/key --data @/lake --out @/dataset", "stays on this machine")
	expect("encrypt --schema @/schema.json --key KEY --data @/rows.csv --id id --out @/dataset", "Encrypted 100 rows")
	expect("score --model @/model.txt --dataset @/dataset --out @/result", "100 rows")
	expect("decrypt --key KEY --result @/result --out @/decrypted.csv", "Decrypted 100 rows")
	checkScores(t, stored("decrypted.csv"), 100, 50)
}
