//! The web page: files that are built in, and that use the same API as any client.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// The page loads only these files and talks only to this server. Trusted Types make the browser
/// refuse to parse any string as markup, so that a slip in the page cannot run a tenant's text.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

macro_rules! files {
    ($($kind:literal: $($name:literal),+;)+) => {
        &[$($((concat!("/web/", $name), $kind, include_str!(concat!("page/", $name)))),+),+]
    };
}

/// Each file's path, type and text.
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css", "views.css";
    "text/javascript; charset=utf-8": "api.js", "chart.js", "dom.js", "job.js", "lists.js", "main.js", "paged.js",
        "result.js", "rows.js", "run.js", "step.js", "units.js", "upload.js", "widgets.js";
};

/// The routes of the page, which need no token.
pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let index = ("/", "text/html; charset=utf-8", include_str!("page/index.html"));
    FILES.iter().copied().chain([index]).fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
