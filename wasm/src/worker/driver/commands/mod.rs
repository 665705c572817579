//! Carrying out page commands. `lifecycle.rs` has the course that they all share.

mod act;
mod actionability;
mod approval;
mod choose;
mod describe;
mod files;
mod job;
mod lifecycle;
mod navigation;
mod observe;
mod photo;
mod read;
mod recognize;
mod settle;
mod storage;
mod typing;

pub use self::{
    job::{Job, command, send},
    storage::Scratch,
};
