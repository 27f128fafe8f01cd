package main

import "hedgerow"

const reasonsFlagName = "reasons"

func (s *session) reasonsFlag() {
	s.cmd.Flags().String(reasonsFlagName, "", "give one contribution for each group in this CSV `FILE` of feature,reason")
}

func (s *session) requiredReasonsFlag() {
	s.cmd.Flags().String(reasonsFlagName, "", "refuse a dataset unless its schema has the reasons in this `FILE`")
}

// reasons returns nil if the flag was not given.
func (s *session) reasons() (*hedgerow.Reasons, error) {
	path, _ := s.cmd.Flags().GetString(reasonsFlagName) // empty for a command without the flag
	if path == "" {
		return nil, nil
	}
	return load(s, "--"+reasonsFlagName, path, hedgerow.ReadReasons)
}
