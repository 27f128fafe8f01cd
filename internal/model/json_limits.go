package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"hedgerow/internal/problem"
)

// Three bytes of JSON, such as "{},", can decode to a hundred. The types here count before they decode.

// countValues counts the elements and fields in JSON text, down to a depth of nesting.
// An empty list or object counts as holding one.
func countValues(text []byte, deepest int) (count int) {
	depth := 0
	for i := range outsideStrings(text) {
		switch text[i] {
		case '{', '[':
			depth++
			count += bit(depth <= deepest)
		case ',':
			count += bit(depth <= deepest)
		case '}', ']':
			depth--
		}
	}
	return count
}

// outsideStrings yields the index of each byte of JSON text that is no part of a string.
func outsideStrings(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(text); i++ {
			if text[i] == '"' {
				for i++; i < len(text) && text[i] != '"'; i++ {
					i += bit(text[i] == '\\')
				}
			} else if !yield(i) {
				return
			}
		}
	}
}

// decodeStrictly reads one value in a format of Hedgerow's own. A field that it does not know could change a score.
func decodeStrictly[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return errors.New("text follows the end of the JSON")
	}
	return nil
}

// jsonProblem passes on a limit that stopped the decoder, and takes any other failure for damage.
func jsonProblem(place string, err error) error {
	if errors.Is(err, problem.TooLarge) {
		return err
	}
	return damaged("%s%.200v", place, err)
}

// reserve returns room for the elements of a JSON list, if there are not too many.
func reserve[T any](list []byte) ([]T, error) {
	count := countValues(list, 1)
	if err := within("features, classes or other entries in one list", count, maxFeatures); err != nil {
		return nil, err
	}
	return make([]T, 0, count), nil
}

// A shortList is a list of at most maxFeatures entries in a format of Hedgerow's own.
type shortList[T any] []T

func (l *shortList[T]) UnmarshalJSON(data []byte) (err error) {
	if *l, err = reserve[T](data); err != nil {
		return err
	}
	return decodeStrictly(data, (*[]T)(l))
}

// A libraryList is a shortList in a library's format, whose entries have fields that are of no use here.
type libraryList[T any] []T

func (l *libraryList[T]) UnmarshalJSON(data []byte) (err error) {
	if *l, err = reserve[T](data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// UnmarshalJSON bounds a link, which the other party may have written, before it decodes it.
func (l *Link) UnmarshalJSON(data []byte) error {
	const otherFields = 16
	if err := within("classes", countValues(data, maxNesting)-otherFields, maxOutputs); err != nil {
		return err
	}
	type fields Link
	return decodeStrictly(data, (*fields)(l))
}

// UnmarshalJSON bounds the number of rows.
func (c *Calibration) UnmarshalJSON(data []byte) error {
	var fields struct {
		Rows   shortList[[]float64] `json:"rows"`
		Errors shortList[float64]   `json:"errors"`
	}
	err := decodeStrictly(data, &fields)
	c.Rows, c.Errors = fields.Rows, fields.Errors
	return err
}
