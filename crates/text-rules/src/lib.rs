//! Cleaning users' text, and the forms in which it is compared and searched.
//!
//! A text has three forms, of which each ignores more than the one before:
//!
//! | Form | For | `" Café  Ｎo.1"` |
//! |---|---|---|
//! | [`clean`] | storing and showing | `"Café No.1"` |
//! | [`key`] | equality and unique indexes | `"café no.1"` |
//! | [`words`] | searching | `["cafe", "no.1"]` |
//!
//! The forms are computed here and stored in columns, so that they are the same under any database
//! locale.

mod cleaning;
mod invisible;
mod keys;
mod redaction;
mod search;
pub mod unspaced_names;

pub use self::{
    cleaning::{clean, clean_lines},
    keys::{family_name_first, key, name_key, refresh_optional_unique_key, refresh_unique_key},
    redaction::without_words,
    search::{searchable, words},
};

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use super::{clean, clean_lines, key, name_key, refresh_unique_key, words};

    #[test]
    fn what_cannot_be_seen_is_dropped_and_spaces_become_plain() {
        for (typed, stored) in [
            (
                "\u{feff}a\u{200b}b\u{ad}c\u{2060}\u{200e}\u{202e}\u{2066}\u{61c}",
                "abc",
            ),
            ("a\u{1}b\u{7f}c\u{9d}", "abc"),
            (
                "\u{3000}a\u{a0}\u{200b} b\u{202f}c\t\r\nd\u{2028}e  f ",
                "a b c d e f",
            ),
            ("e\u{200b}\u{301}", "é"),
            ("a\u{200d}b\u{200c}1\u{fe0f}\u{e0041}", "ab1"),
            ("\u{200c}علی\u{200c}\u{200c} رضا\u{200d}", "علی رضا"),
            ("می\u{200c}\u{200c}\u{200f}روم", "می\u{200c}روم"),
            ("\u{200b} \u{3164}\u{200d}\u{fe0f}", ""),
            ("ａｂ－１＠ｘ", "ab-1@x"),
            ("ＩＴ部（ｶﾞｽ）", "IT部（ガス）"),
            ("a\0\u{200b}", "a\0"),
        ] {
            assert_eq!(clean(typed), stored, "{typed:?}");
        }
    }

    #[test]
    fn what_is_part_of_a_word_or_an_emoji_stays_but_counts_in_no_key_or_search() {
        for (text, bare) in [
            ("علی\u{200c}رضا", "علیرضا"),
            ("ශ්\u{200d}රී", "ශ්රී"),
            ("അവന്\u{200d}", "അവന്"),
            ("র\u{200d}্যা", "র্যা"),
            ("辻\u{e0100}", "辻"),
            ("\u{fa19}田", "\u{795e}田"),
            ("👩🏽\u{200d}💻", "👩🏽💻"),
            ("🏳\u{fe0f}\u{200d}🌈", "🏳🌈"),
            ("1\u{fe0f}\u{20e3}", "1\u{20e3}"),
            ("🏴\u{e0067}\u{e0062}\u{e007f}", "🏴"),
        ] {
            assert_eq!([clean(text), clean_lines(text)], [text, text]);
            assert_eq!(key(text), key(bare));
            assert_eq!(words(Some(text)), words(Some(bare)));
        }
        assert_eq!(clean("m² ½ \u{600}١"), "m² ½ \u{600}١");
    }

    #[test]
    fn a_note_keeps_its_layout() {
        for note in [
            "47  11",
            "Sizes: \n\tShoe\t42\n  Hat",
            "Größe: \n\tSchuh\t42\n  Hut",
        ] {
            assert_eq!(clean_lines(note), note);
        }
        assert_eq!(
            clean_lines("\u{200b}\n a\u{a0} b \r\n\r\nＣ\u{2028}d\re\n"),
            "a  b \n\nＣ\nd\ne"
        );
    }

    #[test]
    fn plain_text_is_borrowed() {
        assert!(matches!(
            clean(" Field service\n"),
            Cow::Borrowed("Field service")
        ));
        assert!(matches!(
            clean_lines("One\n\nTwo words "),
            Cow::Borrowed("One\n\nTwo words")
        ));
    }

    /// Stored keys are cleaned without their text, and a file's cells are cleaned more than once.
    #[test]
    fn cleaning_twice_changes_nothing_and_every_form_of_a_text_has_one_key() {
        let characters: Vec<char> =
            "aΣİJ \u{a0}\n\u{1}\u{200b}\u{200c}\u{200d}\u{fe0f}\u{30c}Ａ－￣ｶﾞیक्❤\u{fa19}"
                .chars()
                .collect();
        let mut texts = vec![String::new()];
        for _ in 0..3 {
            texts = texts
                .iter()
                .flat_map(|text| characters.iter().map(move |next| format!("{text}{next}")))
                .collect();
        }
        for text in &texts {
            assert_eq!(clean(&clean(text)), clean(text), "{text:?}");
            assert_eq!(
                clean_lines(&clean_lines(text)),
                clean_lines(text),
                "{text:?}"
            );
            assert_eq!(key(&clean(text)), key(text), "{text:?}");
            assert_eq!(key(&key(text)), key(text), "{text:?}");
        }
    }

    #[test]
    fn an_unclean_key_stays_until_its_text_really_changes() {
        let mut stored = "d-1\u{200b}".to_owned();
        refresh_unique_key(&mut stored, "D-1");
        assert_eq!(stored, "d-1\u{200b}");
        refresh_unique_key(&mut stored, "Ｄ－２");
        assert_eq!(stored, "d-2");
        assert_eq!(
            name_key("\u{feff}Ana\u{a0}Luz ", Some("\u{200b}")),
            "ana luz"
        );
    }

    #[test]
    fn names_are_struck_out_in_any_spelling_and_other_words_stay() {
        let reason = "ADA Muller's request (ada@firm.eu), ticket 4711, Adam agrees";
        let names = ["Ada", "Müller", "ada@firm.eu"];
        assert_eq!(
            super::without_words(reason, names),
            "*** ***'s request (***@***.***), ticket 4711, Adam agrees"
        );
        assert_eq!(
            super::without_words("Müllers Antrag, 山田さんの依頼 7", ["Müller", "山田"]),
            "*** Antrag, *** 7"
        );
    }

    #[test]
    fn a_name_is_struck_out_whatever_joins_its_parts() {
        for (written, names) in [
            ("Mira", ["Mi\u{ad}ra", "Roy"]),
            ("Anna", ["Anna\u{200b}Maria", "Roy"]),
            ("علی\u{200c}رضا", ["علیرضا", "Roy"]),
            ("علی", ["علی\u{200c}رضا", "Roy"]),
            ("王芳", ["芳", "王"]),
        ] {
            assert_eq!(
                super::without_words(&format!("{written} asked"), names),
                "*** asked",
                "{names:?}"
            );
        }
    }
}
