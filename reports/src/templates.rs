//! The template engine. A template's extension decides how the values in it are escaped.

use std::io;
use std::sync::LazyLock;

use minijinja::{
    AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value, escape_formatter,
};
use serde::Serialize;

use crate::{escape, privacy};

const TEMPLATES: &[(&str, &str)] = &[
    ("issue.md", include_str!("../templates/issue.md.jinja")),
    ("repro.sh", include_str!("../templates/repro.sh.jinja")),
    ("replay.sh", include_str!("../templates/replay.sh.jinja")),
    ("gpu.py", include_str!("../templates/gpu.py.jinja")),
    ("test.ll", include_str!("../templates/test.ll.jinja")),
    ("pass-test.ll", include_str!("../templates/pass-test.jinja")),
    ("index.html", include_str!("../templates/index.html.jinja")),
    ("summary.md", include_str!("../templates/summary.md.jinja")),
    ("patch.md", include_str!("../templates/patch.md.jinja")),
    ("files.html", include_str!("../templates/files.html.jinja")),
    ("files.md", include_str!("../templates/files.md.jinja")),
    ("junit.xml", include_str!("../templates/junit.xml.jinja")),
];
const STYLE: &str = include_str!("../templates/page.css");
const SCRIPT: &str = concat!(
    include_str!("../templates/page.js"),
    include_str!("../templates/finding.js"),
    include_str!("../templates/findings.js"),
    include_str!("../templates/learned.js"),
);

const MARKDOWN: AutoEscape = AutoEscape::Custom("markdown");
const SHELL: AutoEscape = AutoEscape::Custom("shell");

static ENGINE: LazyLock<Result<Environment<'static>, Error>> = LazyLock::new(engine);

/// Fills a template in. Only a mistake in the template can make this fail.
pub(crate) fn render(name: &str, values: impl Serialize) -> io::Result<String> {
    let engine = ENGINE.as_ref().map_err(io::Error::other)?;
    engine
        .get_template(name)
        .and_then(|template| template.render(values))
        .map_err(io::Error::other)
}

fn engine() -> Result<Environment<'static>, Error> {
    let mut engine = Environment::new();
    engine.set_trim_blocks(true);
    engine.set_lstrip_blocks(true);
    engine.set_keep_trailing_newline(true);
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|name| match name.rsplit('.').next() {
        Some("md") => MARKDOWN,
        Some("sh") => SHELL,
        Some("ll" | "py") => AutoEscape::None,
        _ => AutoEscape::Html,
    });
    engine.set_formatter(write_escaped);
    engine.add_filter("fenced", |code: &str, language: &str| {
        Value::from_safe_string(escape::fenced(code, language))
    });
    engine.add_filter("redact", privacy::redact);
    engine.add_filter("thousands", thousands);
    engine.add_global("style", Value::from_safe_string(STYLE.to_owned()));
    engine.add_global("script", Value::from_safe_string(SCRIPT.to_owned()));
    for &(name, source) in TEMPLATES {
        engine.add_template(name, source)?;
    }
    Ok(engine)
}

fn write_escaped(out: &mut Output<'_>, state: &State<'_, '_>, value: &Value) -> Result<(), Error> {
    let unescaped = if value.is_safe() {
        None
    } else {
        value.as_str()
    };
    match (state.auto_escape(), unescaped) {
        (MARKDOWN, Some(text)) => out.write_str(&escape::markdown(&privacy::redact(text)))?,
        (SHELL, Some(text)) => out.write_str(&privacy::shell_word_for_anyone(text))?,
        (AutoEscape::Html, Some(text)) => {
            escape_formatter(out, state, &escape::lines(text).into())?
        }
        (AutoEscape::Html, None) => escape_formatter(out, state, value)?,
        _ => write!(out, "{value}")?,
    }
    Ok(())
}

pub(crate) fn thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", thousands(number / 1000), number % 1000)
    }
}
