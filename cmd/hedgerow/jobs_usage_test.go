package main

import "testing"

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"":             "",
		"Acme-West":    "Acme-West",
		"=1+1":         "'=1+1",
		"+44 Ltd":      "'+44 Ltd",
		"-2":           "'-2",
		"@home":        "'@home",
		"\t=1+1":       "' =1+1",
		"a\r\n=1+1":    "a  =1+1",
		"s3://in/a;=1": "s3://in/a;'=1",
	} {
		if got := textCell(text).exact; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
