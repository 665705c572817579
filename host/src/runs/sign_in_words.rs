//! The words by which runs recognise signing in, signing up and signing out.

/// English words for signing in, in lower case, as they appear in a label, a title or a URL.
pub const SIGN_IN: &[&str] = &["sign in", "sign-in", "signin", "log in", "login"];
/// The same in other languages. Only the distiller uses these, and it matches them as whole words.
pub const SIGN_IN_TRANSLATED: &[&str] = &["anmelden", "connexion"];
/// A button with one of these words sets a password and does not sign in.
pub const SIGN_UP: &[&str] = &["sign up", "register", "create", "change", "save"];
/// Words in the label, name or `autocomplete` of the field that takes the user name.
pub const USER_FIELDS: &[&str] = &["user", "username", "email", "mail", "login", "account", "phone", "id"];
/// Texts that a page shows only while the user is signed in.
pub const SIGN_OUT: [&str; 4] = ["Sign out", "Log out", "Logout", "Sign Out"];
