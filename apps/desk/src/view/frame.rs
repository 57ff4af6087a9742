//! What stands around every page.

use maud::{DOCTYPE, Markup, html};

use super::{files::address, parts::step};
use crate::{
    company::Company,
    entry::Entry,
    outcome::{News, Screen},
    rights::Right,
    trouble::Source,
    visit::Visit,
};

pub struct Section {
    pub path: &'static str,
    pub name: &'static str,
    right: Right,
    /// A path for a box of 24 by 24.
    icon: &'static str,
}

#[rustfmt::skip]
const SECTIONS: [Section; 10] = [
    Section { path: "/", name: "Today", right: Right::Reports, icon: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5" },
    Section { path: "/people", name: "People", right: Right::Directory, icon: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4 21c0-8 16-8 16 0" },
    Section { path: "/org", name: "Org chart", right: Right::Directory, icon: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4" },
    Section { path: "/hiring", name: "Hiring", right: Right::Recruit, icon: "M3 8h18v12H3zM9 8V4h6v4M3 13h18" },
    Section { path: "/equipment", name: "Equipment", right: Right::Read, icon: "M5 5h14v10H5zM2 19h20" },
    Section { path: "/import", name: "Import and export", right: Right::Read, icon: "M12 15V4M7 9l5-5l5 5M4 15v5h16v-5" },
    Section { path: "/reports", name: "Reports", right: Right::Reports, icon: "M4 4v16h17M9 16v-5M14 16V7M19 16v-7" },
    Section { path: "/privacy", name: "Privacy", right: Right::Privacy, icon: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4" },
    Section { path: "/webhooks", name: "Webhooks", right: Right::Integrate, icon: "M13 3L5 14h6l-1 7l9-12h-7z" },
    Section { path: "/sample", name: "Sample data", right: Right::ChangePeople, icon: "M9 3h6M10 3v6l-5 11h14L14 9V3M8 14h8" },
];

pub fn sections(visit: &Visit) -> impl Iterator<Item = &'static Section> {
    let is_installed =
        |section: &Section| section.right != Right::Integrate || visit.has(Source::Integration);
    SECTIONS
        .iter()
        .filter(move |section| visit.may(section.right) && is_installed(section))
}

fn side(visit: &Visit, entry: &Entry) -> Markup {
    let is_current = |section: &Section| entry.path.split('/').nth(1) == Some(&section.path[1..]);
    html! {
        nav aria-label="Sections" {
            @for section in sections(visit) {
                a href=(section.path) aria-current=[is_current(section).then_some("page")] {
                    svg viewBox="0 0 24 24" aria-hidden="true" { path d=(section.icon) {} }
                    (section.name)
                }
            }
        }
        .who {
            @if let Some(session) = &visit.session {
                p { strong { (session.name) } small { (session.roles.as_deref().unwrap_or_default().join(", ")) } }
                form method="post" action="/sign-out" { button { "Sign out" } }
            } @else {
                p { strong { "Open mode" } small { "No sign-in is needed, and everyone has every role." } }
            }
        }
    }
}

fn sample_banner(visit: &Visit) -> Markup {
    html! {
        @if visit.chosen_company == Company::Sample {
            .notice.warning.sample {
                @if visit.company == Company::Sample {
                    p { strong { "This is sample data." } " What you enter here is removed with it." }
                } @else {
                    p { strong { "This page is about your own company," } " and not about the sample data." }
                }
                .actions {
                    (step("/sample/leave", "Leave the sample data", None, false))
                    @if visit.may(Right::ChangePeople) { a.button href="/sample/remove" { "Remove the sample data" } }
                }
            }
        }
    }
}

pub fn page(screen: &Screen, visitor: Option<&(Visit, Entry)>, news: Option<News>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (screen.title) " · StaffRelay" }
                link rel="icon" href=(address("icon.svg"));
                link rel="stylesheet" href=(address("desk.css"));
                script defer src=(address("desk.js")) {}
            }
            body.bare[visitor.is_none()] {
                a.skip href="#main" { "Skip to the content" }
                header.side {
                    a.brand href="/" { img src=(address("icon.svg")) alt="" width="28" height="28"; "StaffRelay" }
                    @if let Some((visit, entry)) = visitor { (side(visit, entry)) }
                }
                main #main tabindex="-1" {
                    @if let Some((visit, _)) = visitor { (sample_banner(visit)) }
                    @if let Some(news) = news {
                        p.notice.good[!news.is_warning].warning[news.is_warning] role="status" { (news.text) }
                    }
                    @for source in visitor.iter().flat_map(|(visit, _)| visit.silent_sources()) {
                        p.notice.warning role="status" {
                            "The " (source) " service is not answering, so " (source.keeps()) " are missing for now."
                        }
                    }
                    (screen.body)
                }
            }
        }
    }
}
