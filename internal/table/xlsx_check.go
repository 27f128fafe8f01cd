package table

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// checkSheets finds what the library passes over: it takes broken XML for the end of a sheet,
// and a formula that was never calculated for an empty cell. It returns the cells of such formulas, in any sheet.
func checkSheets(archive *zip.Reader) (uncalculated map[string]bool, _ error) {
	uncalculated = map[string]bool{}
	for _, f := range archive.File {
		if name := strings.ReplaceAll(f.Name, `\`, "/"); path.Base(path.Dir(name)) != "worksheets" || path.Ext(name) != ".xml" {
			continue
		}
		sheet, err := f.Open()
		if err != nil {
			return nil, err
		}
		err = checkSheet(xml.NewDecoder(sheet), uncalculated)
		sheet.Close()
		if _, broken := errors.AsType[*xml.SyntaxError](err); broken { // its text may quote a cell
			return nil, fmt.Errorf("%s is not well-formed XML", f.Name)
		} else if err != nil {
			return nil, err
		}
	}
	return uncalculated, nil
}

func checkSheet(decoder *xml.Decoder, uncalculated map[string]bool) error {
	var cell xml.StartElement
	var element string
	var waiting bool // the cell has a formula, and so far no value
	for depth := 0; depth <= maxSchemaDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth, element = depth+1, token.Name.Local; element == "c" {
				cell, waiting = token, false
			}
			waiting = waiting || element == "f"
		case xml.CharData:
			waiting = waiting && element != "v"
		case xml.EndElement:
			// A formula whose value is text may have the empty text.
			if depth, element = depth-1, ""; token.Name.Local == "c" && waiting && attribute(cell, "t") != "str" {
				uncalculated[attribute(cell, "r")] = true
			}
		}
	}
	return fmt.Errorf("a sheet nests more than %d deep", maxSchemaDepth)
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
