//! Tests of CDP clients.
