package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hedgerow"
)

type keyFacts struct {
	Kind        string `json:"kind"`
	Fingerprint string `json:"fingerprint"`
	Recipient   string `json:"recipient"`
}

func describeKey(key *hedgerow.Key) keyFacts {
	return keyFacts{"key", key.Fingerprint(), key.Recipient()}
}

func keygenCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "keygen --out FILE",
		Short: "Make the data owner's key",
		Long: `Make a key that only you may read. One key serves any number of datasets.
Keep a copy: without it no result can be decrypted. An existing file is never replaced.`,
		Example: `  hedgerow keygen --out owner.key
  hedgerow keygen --public recovery.key > recovery.pub`,
	})
	out := s.cmd.Flags().StringP("out", "o", "", "write the key to this `FILE`")
	public := s.cmd.Flags().String("public", "", "make no key, and print the public half of the one in this `FILE`")
	return s.does(func(context.Context) error {
		switch err := s.alone("public", "out"); {
		case err != nil:
			return err
		case *public != "":
			return printRecipient(s, *public)
		case *out == "":
			return usageError(s.cmd, errors.New("--out is required"))
		}
		key, err := hedgerow.GenerateKey()
		if err != nil {
			return err
		}
		name, err := s.save(*out, key, 0o600)
		if err != nil {
			return err
		}
		return finish(s, describeKey(key), "Wrote key %s to %s. Keep it secret, and keep a copy.", key.Fingerprint(), name)
	})
}

func printRecipient(s *session, path string) error {
	key, err := load(s, "--public", path, hedgerow.ReadKey)
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s.cmd, describeKey(key))
	}
	_, err = fmt.Println(key.Recipient())
	return err
}
