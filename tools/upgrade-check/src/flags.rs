//! The commands, flags, variables, defaults and choices that each program's help lists.

use std::collections::BTreeSet;

use system_tests::{Programs, every_service};

/// What the released programs take and the new ones do not.
pub fn lost() -> Vec<String> {
    let services = every_service().map(|listed| listed.name);
    let mut lost = Vec::new();
    for program in services.chain(["desk", "staffctl"]) {
        let old = offered(&Programs::Released, &[program]);
        let new = offered(&Programs::Beside, &[program]);
        assert!(
            old.iter().any(|fact| fact.contains(" env: ")),
            "the help of {program} was not understood: {old:?}"
        );
        lost.extend(old.difference(&new).map(|fact| format!("{fact} is gone")));
    }
    lost
}

/// One line for each fact in the help of a program or a subcommand, and of those below it.
fn offered(build: &Programs, words: &[&str]) -> BTreeSet<String> {
    let help = build
        .command(words[0])
        .args(&words[1..])
        .arg("-h")
        .output()
        .expect("the program")
        .stdout;
    let help = String::from_utf8_lossy(&help);
    let command = words.join(" ");
    let mut facts = BTreeSet::new();
    let mut section = "";
    let mut flag = "";
    for line in help.lines() {
        let first = line.split_whitespace().next().unwrap_or_default();
        let line_words = line.split_whitespace();
        if first == "Usage:" {
            let required: Vec<_> = line_words
                .filter(|word| word.starts_with(['-', '<']))
                .collect();
            facts.insert(format!("{command}, which requires just {required:?},"));
        } else if !line.starts_with(' ') {
            section = line;
        } else if section == "Commands:" {
            if first != "help" {
                facts.extend(offered(build, &[words, &[first]].concat()));
            }
        } else {
            for name in line_words
                .take_while(|word| word.starts_with('-'))
                .map(|name| name.trim_end_matches(','))
            {
                facts.insert(format!("{command} {name}"));
                flag = name;
            }
            let notes = line
                .split('[')
                .skip(1)
                .filter_map(|note| note.split(']').next()?.split_once(": "));
            for (kind, values) in notes {
                facts.extend(
                    values
                        .split(", ")
                        .map(|value| format!("{command} {flag} {kind}: {value}")),
                );
            }
        }
    }
    facts
}
