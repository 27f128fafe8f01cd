package model

import (
	"bytes"
	"fmt"

	"hedgerow/internal/model/internal/modelfile"
)

// A joined model's file holds its entrants' own files, so each keeps its fingerprint.
const (
	joinedFirstLine = flatMagic + "joined 1"
	modelLine       = "\nmodel "
	joinedLastLine  = "\nend joined"
)

func (m *Model) encodeJoined() []byte {
	out := []byte(joinedFirstLine)
	for _, entrant := range m.Entrants {
		out = fmt.Appendf(out, "%s%s\n%s", modelLine, entrant.Name, bytes.TrimSpace(entrant.Model.Encode()))
	}
	return append(out, joinedLastLine+"\n"...)
}

func isJoined(data []byte) bool {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	return string(bytes.TrimSpace(first)) == joinedFirstLine
}

// decodeJoined can split at an entrant's first line because no line of a flat file starts as that does.
func decodeJoined(data []byte) (*Model, error) {
	data, complete := bytes.CutSuffix(bytes.TrimSpace(data), []byte(joinedLastLine))
	files := bytes.SplitN(data, []byte(modelLine), MaxJoined+2)
	if !complete || string(bytes.TrimSpace(files[0])) != joinedFirstLine {
		return nil, modelfile.Damaged("it is not a whole list of joined models")
	}
	var entrants []Entrant
	for _, file := range files[1:] {
		name, flat, _ := bytes.Cut(file, []byte("\n"))
		if isJoined(flat) {
			return nil, modelfile.Damaged("one of its joined models is itself a list")
		}
		m, err := Decode(flat)
		if err != nil {
			return nil, fmt.Errorf("model %.80q: %w", name, err)
		}
		entrants = append(entrants, Entrant{Name: string(bytes.TrimSpace(name)), Model: m})
	}
	return Join(entrants)
}
