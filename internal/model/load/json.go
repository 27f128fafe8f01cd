package load

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// readJSON imports whichever library's document the text is.
func readJSON(text []byte, opts Options) (*model.Model, error) {
	var doc struct {
		xgboostFile
		catboostFile
		LightGBMDump json.RawMessage `json:"tree_info"`
		Hedgerow     json.RawMessage `json:"hedgerow"`
	}
	switch err := decodeJSON(text, &doc); {
	case doc.LightGBMDump != nil: // known even though its "version" is not XGBoost's kind
		return nil, wrongFile("a LightGBM JSON dump, which does not keep every threshold exactly", "save the model itself with "+saveLightGBM)
	case doc.Hedgerow != nil:
		return nil, wrongFile("a Hedgerow schema, which holds no model", "give the file that the training library saved; a schema goes to encrypt")
	case err != nil:
		return nil, err
	case doc.Learner != nil:
		return doc.xgboostFile.read(opts)
	case doc.Features != nil:
		return doc.catboostFile.read(opts)
	}
	return nil, wrongFile("JSON, but not an XGBoost or CatBoost model", "check the path; if it is a model, "+saveAny)
}

// decodeJSON bounds the nesting, and quotes the bare NaN and Infinity that XGBoost writes.
func decodeJSON[T any](text []byte, into *T) error {
	var quoted []byte
	copied, depth := 0, 0
	for i := range modelfile.OutsideStrings(text) {
		switch text[i] {
		case '{', '[':
			depth++
			if err := modelfile.Within("levels of nesting", depth, modelfile.MaxNesting); err != nil {
				return err
			}
		case '}', ']':
			depth--
		case 'N', 'I', '-':
			for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if i >= copied && bytes.HasPrefix(text[i:], []byte(word)) {
					quoted = strconv.AppendQuote(append(quoted, text[copied:i]...), word)
					copied = i + len(word)
					break
				}
			}
		}
	}
	if quoted != nil {
		text = append(quoted, text[copied:]...)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return modelfile.JSONError("", err)
	}
	return nil
}

// eachJSON decodes an array one element at a time, so that memory follows what was accepted.
func eachJSON[T any](array json.RawMessage, use func(index int, element *T) error) (count int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(array))
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return 0, modelfile.Damaged("its trees are not a list")
	}
	for ; decoder.More(); count++ {
		if err := modelfile.Within("trees", count+1, modelfile.MaxTrees); err != nil {
			return 0, err
		}
		var element T
		if err := decoder.Decode(&element); err != nil {
			return 0, modelfile.JSONError("in tree "+strconv.Itoa(count)+", ", err)
		}
		if err := use(count, &element); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// numbers is a JSON array or a lone value, quoted or not, as the libraries variously write them.
// Booleans count as 0 and 1.
type numbers[T int | float32 | float64] []T

func (n *numbers[T]) UnmarshalJSON(data []byte) error {
	const padding = "[]\" \t\r\n"
	text := strings.Trim(string(data), padding)
	if text == "" || text == "null" {
		return nil
	}
	var p modelfile.NumberParser
	*n = make([]T, 0, strings.Count(text, ",")+1)
	for word := range strings.SplitSeq(text, ",") {
		var v T
		switch word = strings.Trim(word, padding); word {
		case "true", "false":
			v = T(modelfile.Bit(word == "true"))
		default:
			switch v := any(&v).(type) {
			case *int:
				*v = p.Int(word)
			case *float32:
				*v = p.Float32(word)
			case *float64:
				*v = p.Float(word)
			}
		}
		if p.Err != nil {
			return p.Err
		}
		*n = append(*n, v)
	}
	return nil
}

// A libraryList is a [modelfile.ShortList] that ignores unknown fields, as a library's entries have many.
type libraryList[T any] []T

func (l *libraryList[T]) UnmarshalJSON(data []byte) (err error) {
	if *l, err = modelfile.Reserve[T](data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*[]T)(l))
}
