"""Storage: the file formats, locks and transactions that every write goes through."""
