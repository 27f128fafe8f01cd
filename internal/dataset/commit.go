package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"hedgerow/internal/format"
)

// A Commit says that all of a block's columns are stored.
type Commit struct {
	Dataset string `json:"dataset_id"`
	Block   int    `json:"block"`
	Rows    int    `json:"rows"`
	// Attempt ties the block's columns and ids to this record.
	Attempt string `json:"attempt"`
	// Digest is keyed, so only the data owner can test rows against it.
	Digest []byte `json:"digest"`
	// Chain covers the digests of this block and all before it: see [Link]. Version 1 has none.
	Chain []byte `json:"chain,omitempty"`
	// Released means that the block was scored, and its columns and ids deleted.
	Released bool `json:"released,omitempty"`
}

// Link extends the chain of the blocks so far, which is nil at first, by the next block's digest.
func Link(chain, digest []byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "hedgerow chain %x %x", chain, digest))
	return sum[:]
}

// Tag is what a ciphertext's checksums are bound to, so that none can stand in for another.
func (c *Commit) Tag(column, plane int) []byte {
	return fmt.Appendf(nil, "hedgerow/%d/%s/%d/%s/%d/%d", format.Column.Version, c.Dataset, c.Block, c.Attempt, column, plane)
}

// sameRows reports whether two records are of one block of one table.
func (c *Commit) sameRows(other *Commit) bool {
	return c.Rows == other.Rows && bytes.Equal(c.Digest, other.Digest) && agree(c.Chain, other.Chain)
}

// agree compares two chains, either of which may be of version 1.
func agree(a, b []byte) bool { return a == nil || b == nil || bytes.Equal(a, b) }

// Commit reads a block's record.
func (d *Dataset) Commit(ctx context.Context, block int) (*Commit, error) {
	c, err := d.readCommit(ctx, commitsFolder, block)
	return c, required(d.Store, blockName(commitsFolder, block), err)
}

// readCommit reads a commit or a claim. Only a claim can be for no rows.
func (d *Dataset) readCommit(ctx context.Context, folder string, block int) (*Commit, error) {
	c, name := &Commit{}, blockName(folder, block)
	switch _, err := get(ctx, d.Store, name, format.Commit, maxSmallRecord, c); {
	case err != nil:
		return nil, err
	case c.Dataset != d.ID || c.Block != block || c.Rows < 0 || c.Rows == 0 && folder == commitsFolder || c.Rows > d.Layout.BlockRows(),
		len(c.Digest) > sha256.Size || len(c.Chain) > sha256.Size:
		return nil, misplaced(d.Store, name)
	}
	return c, nil
}

// ReplaceCommit stores a record in place of one for the same rows, or of a damaged one.
func (d *Dataset) ReplaceCommit(ctx context.Context, c *Commit) error {
	return d.Store.Put(ctx, blockName(commitsFolder, c.Block), format.Encode(format.Commit, c))
}

// CheckChain refuses blocks that come from more than one table. It takes the commits from the first, in
// order, and the manifest if they are all that it names. A commit that was checked earlier may be nil.
func (d *Dataset) CheckChain(commits []*Commit, m *Manifest) error {
	var chain []byte
	known := true
	for _, c := range commits {
		switch {
		case c == nil:
			chain, known = nil, false
		case !known:
			chain, known = c.Chain, c.Chain != nil
		default:
			if chain = Link(chain, c.Digest); !agree(chain, c.Chain) {
				return format.Damaged(d.Store.Location(), fmt.Sprintf("mixes two tables: block %d does not follow the blocks before it", c.Block))
			}
		}
	}
	if m != nil && !agree(chain, m.Chain) {
		return format.Damaged(d.Store.Location(), "mixes two tables: its manifest closes other blocks than it holds")
	}
	return nil
}
