//! Tests of page commands.
