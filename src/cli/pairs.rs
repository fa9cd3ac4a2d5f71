//! Reads the flags whose value is `NAME=VALUE`, such as `--set` and `--table`.

/// Cuts the text at its first `=`. The error completes clap's "invalid value" message.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.trim().to_owned(), value.to_owned())),
        _ => Err("it needs a name, `=` and a value"),
    }
}
