"""Files: the dialects, locks and transactions that every write goes through."""
