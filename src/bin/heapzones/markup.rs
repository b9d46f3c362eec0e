//! Users' names in plain text and in Markdown.

use clap::ValueEnum;

use crate::text::names::{printable, shorten_path};

/// How many names a message lists.
const LISTED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    #[value(aliases = ["table", "txt"])]
    Text,
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    /// A name that shows as just that text, in a table's cell too.
    pub fn quote(self, name: &str) -> String {
        let name = printable(name);
        if self == Self::Text {
            return name;
        }
        // Code is safe from markup, links and mentions. But within a table, renderers disagree on
        // backslashes and pipes in it, so such a name is spelled with character references.
        if !name.contains(['`', '|', '\\']) && !name.is_empty() {
            return format!("`{name}`");
        }
        let spelled = name.chars().map(|c| match c {
            _ if c.is_ascii_punctuation() && c != '/' => format!("&#{};", u32::from(c)),
            _ => c.to_string(),
        });
        format!("<code>{}</code>", spelled.collect::<String>())
    }

    /// The first few of some paths or labels.
    pub fn list(self, names: &[impl AsRef<str>]) -> String {
        let short = |name: &str| self.quote(&shorten_path(&printable(name), 60));
        let listed: Vec<_> = names.iter().take(LISTED).map(|name| short(name.as_ref())).collect();
        match names.len() - listed.len() {
            0 => listed.join(", "),
            more => format!("{} and {more} more", listed.join(", ")),
        }
    }

    /// A line of a list, nested `depth` levels deep.
    pub fn item(self, depth: usize, text: &str) -> String {
        let bullet = if self == Self::Markdown { "- " } else { "" };
        format!("{}{bullet}{text}\n", "  ".repeat(depth))
    }
}
