package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// The limits on any JSON that another party wrote. Decoding turns two bytes into a whole struct,
// so the counts matter as much as the size.
const (
	MaxJSONBytes = 24 << 20
	// MaxEntries bounds an object's fields, and a list that is within no other list. Only those hold structs.
	MaxEntries = 1 << 17
	// MaxValues bounds the entries of all lists and objects together.
	MaxValues  = 1 << 20
	maxNesting = 16
)

// CheckJSON refuses text that would be dear to decode. It allocates nothing, and leaves syntax to the decoder.
func CheckJSON(where string, text []byte) error {
	if err := Within(where, "bytes", len(text), MaxJSONBytes); err != nil {
		return err
	}
	type container struct {
		entries int
		// lists counts the lists that are open here, this one included.
		lists  int
		object bool
	}
	var open [maxNesting + 1]container
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == '[' || c == '{':
			if depth++; depth > maxNesting {
				return Within(where, "levels of nesting", depth, maxNesting)
			}
			open[depth] = container{lists: open[depth-1].lists, object: c == '{'}
			if c == '[' {
				open[depth].lists++
			}
			fallthrough
		case c == ',':
			inner := &open[depth]
			if inner.entries++; inner.entries > MaxEntries && (inner.object || inner.lists <= 1) {
				return Within(where, "entries in one list", inner.entries, MaxEntries)
			}
			if values++; values > MaxValues {
				return Within(where, "values", values, MaxValues)
			}
		}
	}
	return nil
}

// Unmarshal decodes JSON that is within the limits, and has no field that value lacks: one that
// was passed over could change what the others mean. Only the limits' errors are problems,
// so that the caller can name the remedy for a malformed file.
func Unmarshal[T any](where string, text []byte, value *T) error {
	if err := CheckJSON(where, text); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return fmt.Errorf("%.200s", err.Error()) // it may quote a whole value
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more text follows its end")
	}
	return nil
}

// ReadEnvelope returns the envelope of a JSON file, which is empty if the text has none.
func ReadEnvelope(where string, text []byte) (e Envelope, err error) {
	if err := CheckJSON(where, text); err != nil || json.Unmarshal(text, &e) != nil {
		return Envelope{}, err
	}
	return e, nil
}

// Indent returns a JSON file for people to read. Equal values give equal bytes.
func Indent[T any](value T) []byte {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err) // no stored type holds a value that JSON cannot
	}
	return append(text, '\n')
}
