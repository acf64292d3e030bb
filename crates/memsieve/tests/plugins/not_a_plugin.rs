//! A library that exports no detector.
