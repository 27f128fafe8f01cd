package main

import (
	"errors"
	"strconv"
	"strings"

	"hedgerow/internal/reveal"
)

func (s *session) revealFlag(into *string) {
	s.cmd.Flags().StringVar(into, "reveal", "", "give the data owner only this `REVEAL`: "+reveal.Choices+" (default: score)")
}

func (s *session) requiredRevealFlag(into *string) {
	s.cmd.Flags().StringVar(into, "reveal", "", "refuse a dataset unless its schema has this `REVEAL` (default: any that you have written a schema for)")
}

// cuts is a list of numbers with commas between them.
type cuts []float64

func (s *session) bandsFlag() *cuts {
	c := new(cuts)
	s.cmd.Flags().Var(c, "bands", "part the bands at these `CUTS` on the library's prediction, such as 0.02,0.1,0.3; a score equal to a cut goes up")
	return c
}

func (*cuts) Type() string { return "cuts" }

func (c *cuts) String() string {
	var numbers []string
	for _, cut := range *c {
		numbers = append(numbers, strconv.FormatFloat(cut, 'g', -1, 64))
	}
	return strings.Join(numbers, ",")
}

func (c *cuts) Set(text string) error {
	*c = nil
	for number := range strings.SplitSeq(text, ",") {
		cut, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return errors.New("give numbers with commas between them, such as 0.02,0.1,0.3")
		}
		*c = append(*c, cut)
	}
	return nil
}
