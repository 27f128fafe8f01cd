package modelfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"hedgerow/internal/problem"
)

// Three bytes of JSON, such as "{},", can decode to a hundred. The types here count before they decode.

// CountValues counts the elements and fields in JSON text, down to a depth of nesting.
// An empty list or object counts as holding one.
func CountValues(text []byte, deepest int) (count int) {
	depth := 0
	for i := range OutsideStrings(text) {
		switch text[i] {
		case '{', '[':
			depth++
			fallthrough
		case ',':
			if depth <= deepest {
				count++
			}
		case '}', ']':
			depth--
		}
	}
	return count
}

// OutsideStrings yields the index of each byte of JSON text that is no part of a string.
func OutsideStrings(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(text); i++ {
			if text[i] == '"' {
				for i++; i < len(text) && text[i] != '"'; i++ {
					if text[i] == '\\' {
						i++
					}
				}
			} else if !yield(i) {
				return
			}
		}
	}
}

// DecodeStrictly reads one value in a format of Hedgerow's own. A field that it does not know could change a score.
func DecodeStrictly[T any](text []byte, into *T) error {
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

// JSONError passes on a limit that stopped the decoder, and takes any other failure for damage.
func JSONError(place string, err error) error {
	if errors.Is(err, problem.TooLarge) {
		return err
	}
	return Damaged("%s%.200v", place, err)
}

// Reserve returns room for the elements of a JSON list, if there are not too many.
func Reserve[T any](list []byte) ([]T, error) {
	count := CountValues(list, 1)
	if err := Within("features, classes or other entries in one list", count, MaxFeatures); err != nil {
		return nil, err
	}
	return make([]T, 0, count), nil
}

// A ShortList is a list of at most [MaxFeatures] entries in a format of Hedgerow's own.
type ShortList[T any] []T

func (l *ShortList[T]) UnmarshalJSON(data []byte) (err error) {
	if *l, err = Reserve[T](data); err != nil {
		return err
	}
	return DecodeStrictly(data, (*[]T)(l))
}
