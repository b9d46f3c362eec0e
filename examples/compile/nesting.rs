//! Refuses code whose tree could be deep enough to overflow the stack of a recursive parser.
//!
//! Brackets are not the only way down: `- - - x`, `A<A<A<T>>>` and `a + b + c` are deep too. But
//! each level takes a token, so a tree is no deeper than the clauses that enclose a token are long,
//! where a clause ends at a place that nothing can nest across.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

/// Ample for the deepest code that passes, even without optimisation.
pub const STACK_BYTES: usize = 64 << 20;

const MAX_DEPTH: usize = 1024;

/// A pair of brackets takes more of the parser's stack than another token does.
const BRACKETS: usize = 8;

/// After a `}`, these can only begin a new item or statement.
const OPENERS: [&str; 15] = [
    "const",
    "enum",
    "extern",
    "fn",
    "impl",
    "let",
    "macro_rules",
    "mod",
    "pub",
    "static",
    "struct",
    "trait",
    "type",
    "unsafe",
    "use",
];

/// Fails with a place that is too deep.
pub fn check(tokens: &TokenStream) -> Result<(), Span> {
    depth(tokens.clone(), MAX_DEPTH).map(drop)
}

#[derive(Default)]
struct Clause {
    length: usize,
    /// The depth of its deepest brackets.
    inner: usize,
    /// Generic arguments and a closure's parameters have commas, and do nest across them.
    spans_commas: bool,
}

fn depth(tokens: TokenStream, room: usize) -> Result<usize, Span> {
    let (mut deepest, mut clause) = (0, Clause::default());
    let mut previous = None;
    for token in tokens {
        if ends_clause(previous.as_ref(), &token, &clause) {
            clause = Clause::default();
        }
        match &token {
            TokenTree::Group(group) => {
                let room = room.checked_sub(BRACKETS).ok_or(token.span())?;
                clause.inner = clause.inner.max(BRACKETS + depth(group.stream(), room)?);
            }
            TokenTree::Punct(punct) => clause.spans_commas |= matches!(punct.as_char(), '<' | '|'),
            _ => {}
        }
        // Attributes, and so doc comments, lie side by side however many there are.
        let in_attribute = is(previous.as_ref(), '#');
        if in_attribute && is(Some(&token), '!') {
            continue;
        }
        clause.length += usize::from(!in_attribute && !is(Some(&token), '#'));
        deepest = deepest.max(clause.length + clause.inner);
        if deepest > room {
            return Err(token.span());
        }
        previous = Some(token);
    }
    Ok(deepest)
}

fn ends_clause(previous: Option<&TokenTree>, token: &TokenTree, clause: &Clause) -> bool {
    let after_block =
        matches!(previous, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace);
    match token {
        TokenTree::Ident(word) => after_block && OPENERS.iter().any(|opener| word == opener),
        TokenTree::Punct(punct) => match punct.as_char() {
            ';' => true,
            ',' => !clause.spans_commas,
            '>' => is(previous, '='),
            '#' => after_block,
            _ => false,
        },
        _ => false,
    }
}

fn is(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}
