//! The characters that take no room on a screen, and where one of them still has a meaning.
//!
//! Most come in by copy and paste, and only make equal texts look different to a program. Those are
//! dropped. A few change how their neighbours are drawn, and stay where they do that:
//!
//! - a joiner or non-joiner inside a Persian or Indic word, or a joiner between two emoji;
//! - a variation selector after an emoji, an ideograph or a Mongolian letter;
//! - the tag characters that turn a black flag into a region's flag.
//!
//! The SQL function `without_joiners` must know each character that can stay.

use icu_properties::{
    CodePointMapData,
    props::{
        BinaryProperty, CanonicalCombiningClass, DefaultIgnorableCodePoint, Emoji, EmojiComponent,
        EmojiModifier, ExtendedPictographic, GeneralCategory, Ideographic, IndicSyllabicCategory,
        JoinControl, JoiningType, PrependedConcatenationMark, Script, VariationSelector,
    },
};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const ZERO_WIDTH_JOINER: char = '\u{200d}';
const KEYCAP: char = '\u{20e3}';

/// Tag characters after it name a region, such as Scotland.
const BLACK_FLAG: char = '🏴';

/// White space and NUL do not count as invisible.
pub(crate) fn is_invisible(character: char) -> bool {
    if character.is_whitespace() || character == '\0' {
        return false;
    }
    match CodePointMapData::<GeneralCategory>::new().get(character) {
        GeneralCategory::Control => true,
        // A few format characters, such as the Arabic number sign, are drawn.
        GeneralCategory::Format => !PrependedConcatenationMark::for_char(character),
        _ => DefaultIgnorableCodePoint::for_char(character),
    }
}

/// Drops each invisible character, unless it is part of a word's spelling or of an emoji.
pub(crate) fn without_meaningless(text: &str) -> String {
    let mut characters = text
        .chars()
        .filter(|&character| !is_invisible(character) || can_have_meaning(character))
        .peekable();
    let mut kept = String::with_capacity(text.len());
    let mut base = ' ';
    let mut has_virama = false;

    while let Some(character) = characters.next() {
        if is_invisible(character) {
            let previous = kept.chars().next_back().unwrap_or(' ');
            let next = characters.peek().copied().unwrap_or(' ');
            let neighbours = Neighbours {
                base,
                has_virama,
                previous,
                next,
            };
            if !has_meaning(character, neighbours) {
                continue;
            }
        } else if !is_combining_mark(character) && !EmojiModifier::for_char(character) {
            base = character;
            has_virama = false;
        } else {
            has_virama |= holds_virama(character);
        }
        kept.push(character);
    }
    kept
}

/// What stands around an invisible character.
struct Neighbours {
    /// The last character before it that is not a mark on another.
    base: char,

    /// Whether the base has a virama, the Indic mark that takes a consonant's vowel away. Any of
    /// its marks counts, since NFC may reorder them.
    has_virama: bool,

    previous: char,
    next: char,
}

fn can_have_meaning(invisible: char) -> bool {
    JoinControl::for_char(invisible)
        || VariationSelector::for_char(invisible)
        || EmojiComponent::for_char(invisible)
        || is_mongolian(invisible)
}

fn has_meaning(invisible: char, neighbours: Neighbours) -> bool {
    let Neighbours {
        base,
        has_virama,
        previous,
        next,
    } = neighbours;
    if JoinControl::for_char(invisible) {
        let is_in_a_word = is_shaped(base) && is_shaped(next);
        let is_in_an_emoji =
            ExtendedPictographic::for_char(base) && ExtendedPictographic::for_char(next);
        // After a virama it chooses the consonant's form, also at the end of a word.
        let follows_a_virama = has_virama && is_combining_mark(previous);
        follows_a_virama || is_in_a_word || (is_in_an_emoji && invisible == ZERO_WIDTH_JOINER)
    } else if is_mongolian(invisible) {
        is_mongolian(base)
    } else if VariationSelector::for_char(invisible) {
        // Digits count as emoji, but are drawn as one only on a keycap.
        let is_an_emoji = Emoji::for_char(previous) && (!previous.is_ascii() || next == KEYCAP);
        is_an_emoji || Ideographic::for_char(previous)
    } else {
        base == BLACK_FLAG
    }
}

/// Whether it is a letter or a mark whose form depends on its neighbours, as in Persian and the
/// Indic scripts.
fn is_shaped(character: char) -> bool {
    let joining = CodePointMapData::<JoiningType>::new().get(character);
    let joins = matches!(
        joining,
        JoiningType::DualJoining | JoiningType::RightJoining | JoiningType::LeftJoining
    );
    let is_indic = CodePointMapData::<IndicSyllabicCategory>::new().get(character)
        != IndicSyllabicCategory::Other;
    (joins || is_indic) && (character.is_alphabetic() || is_combining_mark(character))
}

fn holds_virama(mark: char) -> bool {
    let classes = CodePointMapData::<CanonicalCombiningClass>::new();
    mark.nfd()
        .any(|part| classes.get(part) == CanonicalCombiningClass::Virama)
}

fn is_mongolian(character: char) -> bool {
    CodePointMapData::<Script>::new().get(character) == Script::Mongolian
}
