//! Models of the ledger.
