package table

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"hedgerow/internal/problem"
)

const (
	zipMagic = "PK\x03\x04"
	// compoundMagic starts an .xls file, and a workbook that has a password.
	compoundMagic = "\xd0\xcf\x11\xe0"
)

// A workbook is an .xlsx file. Its sheet is read as text, which gives it the same rules for titles, gaps and totals.
type workbook struct {
	name string
	file *excelize.File
	// dated is set if any cell could be shown as a date, which is all that tells one from a number.
	dated bool
	// uncalculated holds the cells, such as B2, whose formula has no stored value.
	uncalculated map[string]bool
}

func openWorkbook(name string, data *io.SectionReader, b binder, _ []partition) (source, *binding, error) {
	w, device := &workbook{name: name}, &device{ReaderAt: data}
	if err := recovered(func() error { return w.load(io.NewSectionReader(device, 0, data.Size())) }); err != nil {
		return nil, nil, explain(name, device.failed, err)
	}
	var first error
	for _, sheet := range w.file.GetSheetList() {
		if visible, _ := w.file.GetSheetVisible(sheet); !visible {
			continue
		}
		text := &sheetText{workbook: w, sheet: sheet, place: fmt.Sprintf("%s, sheet %q", name, sheet)}
		if err := recovered(text.start); errors.Is(err, errNoMoreRows) {
			continue
		} else if err != nil {
			return nil, nil, explain(text.place, nil, err)
		}
		l := newLines(text.place, text)
		header, err := findHeader(l, ",", b)
		if err == nil {
			s := newTextSource(l, header)
			s.sheet = true
			return s, s.binding, nil
		}
		// A sheet with none of the names is a cover or notes. One with some of them is the table, and is at fault.
		if !b.byName() || header != nil && header.known > 0 {
			return nil, nil, err
		}
		first = cmp.Or(first, err)
	}
	return nil, nil, cmp.Or[error](first, problem.New(problem.BadInput, "%s has no visible sheet with data", name).Hint("give a table with a header row"))
}

func (w *workbook) load(data *io.SectionReader) error {
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, "workbook.xml") }) {
		return problem.New(problem.Unsupported, "it is a zip archive, but no .xlsx workbook").Hint("unpack it or, if it is a spreadsheet, save it as .xlsx")
	}
	limit := min(max(freeExpansion, maxExpansion*data.Size()), maxWorkbookBytes)
	room := uint64(limit)
	for _, f := range archive.File {
		if f.UncompressedSize64 > room {
			return problem.New(problem.TooLarge, "it expands to more than %d MiB", limit>>20).Hint(saveAsTable)
		}
		room -= f.UncompressedSize64
	}
	if w.uncalculated, err = checkSheets(archive); err != nil {
		return err
	}
	// With equal limits the library unpacks nothing into temporary files, where rows could be left behind.
	if w.file, err = excelize.OpenReader(data, excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit}); err != nil {
		return err
	}
	return w.simplifyStyles()
}

var (
	// notDateCodes are the parts of a number format whose letters mean no date: text, escapes, and colours or locales.
	notDateCodes = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^hms\]][^\]]*\]|\[magenta\]|general`)
	sheetDate    = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$`)
)

// isDateFormat takes the number of a format, with its code unless it is built in (ECMA-376, 18.8.30).
func isDateFormat(id int, code string) bool {
	if code != "" {
		return strings.ContainsAny(notDateCodes.ReplaceAllString(code, ""), "ymdhsYMDHS")
	}
	return id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58 || id >= 71 && id <= 81
}

// simplifyStyles shows every date in one way, and all else without a format.
func (w *workbook) simplifyStyles() error {
	styles := w.file.Styles
	if styles == nil || styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if styles.NumFmts != nil {
		for _, format := range styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	count := len(styles.CellXfs.Xf)
	iso, err := w.file.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")})
	if err != nil {
		return err
	}
	isoFormat := styles.CellXfs.Xf[iso].NumFmtID
	for i := range count {
		if id := &styles.CellXfs.Xf[i].NumFmtID; *id != nil && isDateFormat(**id, codes[**id]) {
			*id, w.dated = isoFormat, true
		} else {
			*id = nil
		}
	}
	return nil
}

// A sheetText reads a sheet as CSV, with a line for each row down to the last that is filled.
type sheetText struct {
	*workbook
	sheet, place string
	// The library gives a cell's stored value or its shown one, so a sheet that may have dates is read both ways.
	stored, shown *excelize.Rows
	row           int
	text          bytes.Buffer
}

// start returns errNoMoreRows for an empty sheet.
func (s *sheetText) start() (err error) {
	if s.stored, err = s.file.Rows(s.sheet); err == nil && s.dated {
		s.shown, err = s.file.Rows(s.sheet)
	}
	if err != nil {
		return err
	}
	return s.fill()
}

func (s *sheetText) Read(p []byte) (int, error) {
	if s.text.Len() == 0 {
		if err := recovered(s.fill); err != nil {
			return 0, explain(s.place, nil, err)
		}
	}
	return s.text.Read(p)
}

// fill adds the lines up to the next row that holds something.
func (s *sheetText) fill() error {
	for gap := 0; s.stored.Next(); gap++ {
		cells, err := s.cells()
		if err != nil {
			return err
		}
		if len(cells) == 0 {
			continue
		}
		s.text.WriteString(strings.Repeat("\n", gap))
		for i, cell := range cells {
			if i > 0 {
				s.text.WriteByte(',')
			}
			if s.text.Len()+len(cell) > maxRowBytes {
				return problem.New(problem.TooLarge, "row %d is longer than %d MiB", s.row, maxRowBytes>>20).Hint("drop the columns that hold long text")
			}
			s.text.Write(appendQuoted(s.text.AvailableBuffer(), cell))
		}
		return s.text.WriteByte('\n')
	}
	return cmp.Or(s.stored.Error(), errNoMoreRows)
}

// uncalculatedFormula stands for a cell that would otherwise seem to be missing.
const uncalculatedFormula = "#UNCALCULATED!"

var uncalculatedCell = &flaw{"the cell is a formula with no stored value", "open the workbook in a spreadsheet and save it, which calculates its formulas"}

// sheetFlaw finds what only a spreadsheet does to a cell. It turns a category such as 1-2 into a date, for one.
func sheetFlaw(cell string, read number) *flaw {
	switch {
	case cell == uncalculatedFormula:
		return uncalculatedCell
	case read.unseen && datePattern.MatchString(cell):
		return dateForLabel
	}
	return nil
}

// hasFormula tells this sheet's cell from another's of the same name.
func (s *sheetText) hasFormula(cell string) bool {
	formula, err := s.file.GetCellFormula(s.sheet, cell)
	return formula != "" || err != nil
}

func (s *sheetText) cells() ([]string, error) {
	s.row++
	cells, err := s.stored.Columns(excelize.Options{RawCellValue: true})
	var shown []string
	if err == nil && s.dated && s.shown.Next() {
		shown, err = s.shown.Columns()
	}
	for i, cell := range cells {
		if i < len(shown) && shown[i] != cell && sheetDate.MatchString(shown[i]) {
			cells[i] = strings.TrimSuffix(shown[i], " 00:00:00")
		} else if cell == "" && len(s.uncalculated) > 0 {
			if name, _ := excelize.CoordinatesToCellName(i+1, s.row); s.uncalculated[name] && s.hasFormula(name) {
				cells[i] = uncalculatedFormula
			}
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, err
}
