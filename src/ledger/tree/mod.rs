//! Zones, scopes, parcels and owners, and their lifetimes.

pub(crate) mod catch_all;
pub(crate) mod ledger;
pub(crate) mod lifetimes;
pub(crate) mod records;
pub(crate) mod zone;
