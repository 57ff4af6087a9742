//! The forms in which texts are compared for equality.

use unicode_normalization::UnicodeNormalization;

use crate::{
    cleaning::{clean, with_single_spaces, with_usual_width},
    invisible::is_invisible,
    unspaced_names,
};

/// The form in which emails, numbers, tags and categories are compared. Letter case, width, the
/// kind of white space and invisible characters do not count.
pub fn key(text: &str) -> String {
    if text.is_ascii() {
        return clean(text).to_ascii_lowercase();
    }
    let visible = with_usual_width(text, |_| true).replace(is_invisible, "");
    with_single_spaces(&visible).to_lowercase().nfc().collect()
}

/// Sets a key that has a unique index, unless it is a form of this text already. So a record that
/// was stored with an unclean key can still be saved while another record has the clean one.
pub fn refresh_unique_key(stored_key: &mut String, text: &str) {
    let wanted = key(text);
    if key(stored_key) != wanted {
        *stored_key = wanted;
    }
}

/// As [`refresh_unique_key`], for a text that may be absent.
pub fn refresh_optional_unique_key(stored_key: &mut Option<String>, text: Option<&str>) {
    match text {
        Some(text) => refresh_unique_key(stored_key.get_or_insert_default(), text),
        None => *stored_key = None,
    }
}

/// The form in which full names are compared.
pub fn name_key(first_name: &str, last_name: Option<&str>) -> String {
    match last_name {
        Some(last_name) => key(&format!("{first_name} {last_name}")),
        None => key(first_name),
    }
}

/// The key of a Chinese, Japanese or Korean name as it is usually written. Other names have none.
pub fn family_name_first(first_name: &str, last_name: Option<&str>) -> Option<String> {
    let name = key(&format!("{}{first_name}", last_name?));
    unspaced_names::is_written_without_spaces(&name).then_some(name)
}
