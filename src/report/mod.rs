//! Figures as text and files.
