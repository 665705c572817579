//! The interfaces for programs, each derived from the registry.

pub mod reply;
