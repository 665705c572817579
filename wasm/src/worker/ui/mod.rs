//! The worker's side of the extension's screens. The screens themselves are in `crate::ui`.

mod badge;
mod extension_pages;
mod popup_state;
mod popup_view;
mod run_status;

pub use self::{
    extension_pages::{ExtensionPageEvent, ExtensionPages, accept as accept_extension_page},
    popup_state::{PopupEvent, PopupState, accept as accept_popup},
    run_status::open_panel_for_question,
};
