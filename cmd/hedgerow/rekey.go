package main

import (
	"context"

	"github.com/spf13/cobra"

	"hedgerow"
)

type rekeyFacts struct {
	Key       string `json:"key"`
	Changed   int    `json:"changed"`
	Unchanged int    `json:"unchanged"`
}

func rekeyCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "rekey --key FILE --new-key FILE LOCATION...",
		Short: "Move results and datasets to a new key",
		Long: `Make each result or dataset open with the new key, and no longer with the old one.
Only its header is rewritten. If it is interrupted, run the same command again.`,
		Example: "  hedgerow rekey --key owner.key --new-key new.key results/*",
		Args:    cobra.MinimumNArgs(1),
	})
	s.cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flags, keyFile := s.cmd.Flags(), s.keyFlag(", which opens them now")
	newKeyFile := flags.String("new-key", "", "the `FILE` of the key that is to open them")
	var options hedgerow.RekeyOptions
	recipients := s.recipientFlag()
	flags.BoolVar(&options.DropOthers, "drop-others", false, "let earlier recipients that are not given again lose access")
	s.require("key", "new-key")
	return s.does(func(ctx context.Context) error {
		oldKey, err := keyFile.load()
		if err != nil {
			return err
		}
		newKey, err := load(s, "--new-key", *newKeyFile, hedgerow.ReadKey)
		if err != nil {
			return err
		}
		if options.Recipients, err = recipients.load(); err != nil {
			return err
		}
		facts := rekeyFacts{Key: newKey.Fingerprint()}
		for _, location := range flags.Args() {
			switch changed, err := hedgerow.Rekey(ctx, oldKey, newKey, location, options); {
			case err != nil:
				return err
			case changed:
				facts.Changed++
			default:
				facts.Unchanged++
			}
		}
		return finish(s, facts, "Moved %s to key %s, and found %d moved already.", plural(facts.Changed, "location"), facts.Key, facts.Unchanged)
	})
}
