// Embed scores the CSV on standard input under encryption, with the model that its argument names.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"

	"hedgerow"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed MODEL < rows.csv > scores.csv")
	}
	switch err := score(os.Args[1]); {
	case errors.Is(err, hedgerow.ErrBadInput):
		log.Fatalf("%v; %s", err, hedgerow.Hint(err))
	case err != nil:
		log.Fatal(err)
	}
}

func score(modelPath string) error {
	file, err := os.Open(modelPath)
	if err != nil {
		return err
	}
	defer file.Close()
	model, err := hedgerow.ReadModel(file, hedgerow.ModelOptions{})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	_, err = hedgerow.Run(ctx, model, hedgerow.Table{Data: os.Stdin}, hedgerow.Output{To: os.Stdout}, hedgerow.RunOptions{
		Progress: func(p hedgerow.Progress) { log.Printf("%s: %d of %d rows", p.Stage, p.Done, p.Total) },
	})
	return err
}
