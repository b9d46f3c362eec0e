//! The attributes of heapzones.
