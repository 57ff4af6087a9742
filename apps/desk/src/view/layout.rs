//! What stands around every page: the navigation, the user's name, and the banners.

use maud::{DOCTYPE, Markup, html};

use super::{parts::PostButton, static_files::static_url};
use crate::{
    company::Company,
    context::{PageRequest, RequestContext},
    input::RequestInput,
    permission::Permission,
    response::{Flash, PageContent},
    services::ServiceKind,
};

pub struct Section {
    pub path: &'static str,
    pub name: &'static str,
    permission: Permission,

    /// An SVG path for a box of 24 by 24.
    icon: &'static str,
}

const SECTIONS: [Section; 10] = [
    Section {
        path: "/",
        name: "Today",
        permission: Permission::Reports,
        icon: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
    },
    Section {
        path: "/people",
        name: "People",
        permission: Permission::Directory,
        icon: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4 21c0-8 16-8 16 0",
    },
    Section {
        path: "/org",
        name: "Org chart",
        permission: Permission::Directory,
        icon: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
    },
    Section {
        path: "/hiring",
        name: "Hiring",
        permission: Permission::Recruit,
        icon: "M3 8h18v12H3zM9 8V4h6v4M3 13h18",
    },
    Section {
        path: "/equipment",
        name: "Equipment",
        permission: Permission::Read,
        icon: "M5 5h14v10H5zM2 19h20",
    },
    Section {
        path: "/import",
        name: "Import and export",
        permission: Permission::Read,
        icon: "M12 15V4M7 9l5-5l5 5M4 15v5h16v-5",
    },
    Section {
        path: "/reports",
        name: "Reports",
        permission: Permission::Reports,
        icon: "M4 4v16h17M9 16v-5M14 16V7M19 16v-7",
    },
    Section {
        path: "/privacy",
        name: "Privacy",
        permission: Permission::Privacy,
        icon: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
    },
    Section {
        path: "/webhooks",
        name: "Webhooks",
        permission: Permission::Integrate,
        icon: "M13 3L5 14h6l-1 7l9-12h-7z",
    },
    Section {
        path: "/sample",
        name: "Sample data",
        permission: Permission::ChangePeople,
        icon: "M9 3h6M10 3v6l-5 11h14L14 9V3M8 14h8",
    },
];

/// The sections of the navigation that the user may open.
pub fn sections(context: &RequestContext) -> impl Iterator<Item = &'static Section> {
    let is_installed = |section: &Section| {
        section.permission != Permission::Integrate || context.has_service(ServiceKind::Integration)
    };
    SECTIONS
        .iter()
        .filter(move |section| context.may(section.permission) && is_installed(section))
}

fn sidebar(context: &RequestContext, input: &RequestInput) -> Markup {
    let first_segment = input.path.split('/').nth(1);
    let is_current = |section: &Section| first_segment == section.path.strip_prefix('/');

    html! {
        nav aria-label="Sections" {
            @for section in sections(context) {
                a href=(section.path) aria-current=[is_current(section).then_some("page")] {
                    svg viewBox="0 0 24 24" aria-hidden="true" {
                        path d=(section.icon) {}
                    }
                    (section.name)
                }
            }
        }
        .who {
            @if let Some(session) = &context.session {
                p {
                    strong { (session.name) }
                    small { (session.roles.as_deref().unwrap_or_default().join(", ")) }
                }
                form method="post" action="/sign-out" {
                    button { "Sign out" }
                }
            } @else {
                p {
                    strong { "Open mode" }
                    small { "No sign-in is needed, and everyone has every role." }
                }
            }
        }
    }
}

fn sample_banner(context: &RequestContext) -> Markup {
    html! {
        @if context.chosen_company == Company::Sample {
            .notice.warning.sample {
                @if context.company == Company::Sample {
                    p {
                        strong { "This is sample data." }
                        " What you enter here is removed with it."
                    }
                } @else {
                    p {
                        strong { "This page is about your own company," }
                        " and not about the sample data."
                    }
                }
                .actions {
                    (PostButton::new("/sample/leave", "Leave the sample data"))
                    @if context.may(Permission::ChangePeople) {
                        a.button href="/sample/remove" { "Remove the sample data" }
                    }
                }
            }
        }
    }
}

pub fn page(content: &PageContent, request: Option<&PageRequest>, flash: Option<Flash>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (content.title) " · StaffRelay" }
                link rel="icon" href=(static_url("icon.svg"));
                link rel="stylesheet" href=(static_url("desk.css"));
                script defer src=(static_url("desk.js")) {}
            }
            body.bare[request.is_none()] {
                a.skip href="#main" { "Skip to the content" }
                header.side {
                    a.brand href="/" {
                        img src=(static_url("icon.svg")) alt="" width="28" height="28";
                        "StaffRelay"
                    }
                    @if let Some(request) = request {
                        (sidebar(&request.context, &request.input))
                    }
                }
                main #main tabindex="-1" {
                    @if let Some(request) = request {
                        (sample_banner(&request.context))
                    }
                    @if let Some(flash) = flash {
                        p.notice.good[!flash.is_warning].warning[flash.is_warning] role="status" {
                            (flash.text)
                        }
                    }
                    @if let Some(request) = request {
                        (outage_banners(&request.context))
                    }
                    (content.body)
                }
            }
        }
    }
}

fn outage_banners(context: &RequestContext) -> Markup {
    html! {
        @for service in context.unavailable_services() {
            p.notice.warning role="status" {
                "The " (service) " service is not answering, so " (service.subjects())
                " are missing for now."
            }
        }
    }
}
