package table

// docs/tables.md states each of these limits.
const (
	maxColumns   = 100_000
	maxRowBytes  = 4 << 20
	maxRowLines  = 100_000
	maxParts     = 1_000_000
	maxIDColumns = 16

	maxTitleLines = 100
	maxTitleBytes = 64 << 10

	// A spreadsheet can save all of its 2²⁰ rows, however few are in use.
	maxBlankLines = 2 << 20
	maxBlankBytes = 32 << 20

	// How far to look for a number that shows which decimal mark a table uses.
	lookAheadRows  = 1000
	lookAheadBytes = 8 << 20

	maxZstdWindow = 64 << 20
	maxExpansion  = 1000
	freeExpansion = 4 << 20 // bytes, or Parquet rows, before maxExpansion applies

	maxFooterBytes     = 32 << 20
	maxColumnChunks    = 200_000
	maxSchemaDepth     = 100
	maxPageHeaderBytes = 1 << 20
	maxPageBytes       = 512 << 20

	// Parquet pages in memory together may take the sum of these.
	freePageBytes       = 96 << 20
	ordinaryPageBytes   = 8 << 20 // for each column; most writers aim for 1 MiB
	maxWholeColumnBytes = 2 << 30 // for writers such as fastparquet, which make each column one page
	maxPageExpansion    = 32      // times the bytes stored

	maxBatchBytes    = 4 << 30 // of Arrow, decompressed
	maxWorkbookBytes = 2 << 30 // unpacked
)

const readSize = 64 << 10
